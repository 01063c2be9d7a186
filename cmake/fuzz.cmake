# The fuzz targets, which the C++ tests link too; the programs replay_plain and replay_relaxed; and the program fuzzer.
file(GLOB target_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
file(GLOB search_sources CONFIGURE_DEPENDS tests/fuzz/mutate_*.cpp tests/fuzz/fuzzer_main.cpp)
set(wrapper_source ${PROJECT_SOURCE_DIR}/tests/fuzz/exact_operands.cpp)
list(REMOVE_ITEM target_sources ${search_sources} ${wrapper_source} ${PROJECT_SOURCE_DIR}/tests/fuzz/replay_main.cpp)

add_library(fuzz_targets OBJECT ${target_sources})
precompile(fuzz_targets)
if(EMSCRIPTEN)
  target_link_options(fuzz_targets INTERFACE -sNODERAWFS)
endif()

# Sanitizers would only slow the mutations down, and protozero's assertions would stop them at a broken file.
add_library(fuzz_search OBJECT ${search_sources})
target_compile_options(fuzz_search PRIVATE -fno-sanitize=all -DNDEBUG)
precompile(fuzz_search <random>)

foreach(variant IN LISTS variants)
  add_executable(replay_${variant} tests/fuzz/replay_main.cpp)
  target_link_libraries(replay_${variant} PRIVATE core profile_full kernels_${variant} fuzz_targets)
  if(EMSCRIPTEN)
    target_link_options(replay_${variant} PRIVATE -O1 --profiling-funcs -sENVIRONMENT=node,worker -sEXIT_RUNTIME
                                                  ${${variant}_options})
    set_target_properties(replay_${variant} PROPERTIES SUFFIX .cjs)
  endif()
endforeach()

if(LANEWISE_FUZZ)
  # The checks of pointers would double the code, and AddressSanitizer sees the accesses that matter. Tracing
  # comparisons would slow the kernels several times.
  set(fuzz_options -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize-recover=undefined
                   -fno-sanitize=null,alignment,vptr,object-size,pointer-overflow
                   -fsanitize-address-use-after-return=never -fsanitize-coverage=inline-8bit-counters,pc-table)
  foreach(target core profile_full kernels_plain fuzz_targets)
    target_compile_options(${target} PRIVATE ${fuzz_options})
  endforeach()
  target_sources(fuzz_targets PRIVATE ${wrapper_source})
  target_link_options(fuzz_targets INTERFACE LINKER:--wrap=_ZN8lanewise18evaluate_referenceERKNS_6OpCallE)
  target_compile_options(fuzz_search PRIVATE -O1)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE core profile_full kernels_plain fuzz_targets fuzz_search)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
