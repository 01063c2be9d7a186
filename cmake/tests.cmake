# The doctest programs tests_plain and tests_relaxed. They link the same objects as the modules.
set(LANEWISE_TESTS "" CACHE STRING "A regular expression that picks the *_test.cpp files to build")

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/cpp/*.cpp)
set(fixture_sources ${test_sources})
list(FILTER fixture_sources EXCLUDE REGEX "_test\\.cpp$")
list(FILTER test_sources INCLUDE REGEX "_test\\.cpp$")
if(LANEWISE_TESTS)
  list(FILTER test_sources INCLUDE REGEX "${LANEWISE_TESTS}")
endif()

list(REMOVE_ITEM fixture_sources tests/cpp/main.cpp)
list(APPEND test_sources ${fixture_sources})

function(add_test_options target)
  target_include_directories(${target} PRIVATE tests/cpp)
  target_compile_definitions(${target} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_NO_MULTITHREADING)
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

add_library(test_cases OBJECT ${test_sources} tests/cpp/main.cpp)
add_test_options(test_cases -O0)
precompile(test_cases <ostream> <random> <doctest/doctest.h>)
set_source_files_properties(tests/cpp/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

foreach(variant IN LISTS variants)
  add_executable(tests_${variant})
  target_link_libraries(tests_${variant} PRIVATE core profile_full kernels_${variant} test_cases fuzz_targets)
  if(EMSCRIPTEN)
    target_link_options(tests_${variant} PRIVATE -O1 --profiling-funcs -sENVIRONMENT=node,worker -sEXIT_RUNTIME
                                                 ${${variant}_options})
    set_target_properties(tests_${variant} PROPERTIES SUFFIX .cjs)
  elseif(NOT LANEWISE_TESTS)
    # Only compiled, so that it keeps up with the sources.
    add_dependencies(tests_${variant} fuzz_search)
  endif()
endforeach()

if(NOT EMSCRIPTEN)
  # The thread pool alone, which is quick to build for one more sanitizer.
  file(GLOB pool_sources CONFIGURE_DEPENDS src/platform/*.cpp)
  add_executable(tests_pool ${pool_sources} src/base/element_type.cpp src/base/error.cpp src/base/interrupt.cpp
                            src/base/text.cpp src/base/utf8.cpp tests/cpp/platform/thread_pool_test.cpp
                            tests/cpp/main.cpp)
  add_test_options(tests_pool -O0 -gline-tables-only)
endif()
