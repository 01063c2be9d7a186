# Configured by scripts/cmake.ts, which finds or makes the toolchain. docs/development.md lists the commands.
cmake_minimum_required(VERSION 3.25)
project(lanewise LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(LANEWISE_HEADERS "" CACHE PATH "A folder that holds xsimd, flatbuffers, nlohmann, dlpack and doctest")
set(LANEWISE_SANITIZERS "" CACHE STRING "The value of -fsanitize for a native build")
option(LANEWISE_FUZZ "Makes a native build one for libFuzzer")

include(cmake/precompile.cmake)

include_directories(src)
include_directories(SYSTEM ${LANEWISE_HEADERS} node_modules/protozero/include)
# Without -ffp-contract=off the compiler would choose where to fuse, and builds would give different bytes.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-missing-field-initializers
                    -Wno-missing-designated-field-initializers)

if(EMSCRIPTEN)
  set(variants plain relaxed)
  set(relaxed_options -mrelaxed-simd)
  # Optimising at the link saves 3% of the download, and leaving out type information another 1%.
  # The allocator ignores a deleted block's size, no static outlives its instance, and no error's destructor throws.
  set(cold_options -Os -flto -fno-sized-deallocation -fno-c++-static-destructors -fassume-nothrow-exception-dtor)
  set(hot_options -O3)
  add_compile_definitions(NDEBUG)
  add_compile_options(-msimd128 -fwasm-exceptions -fno-rtti -sSHARED_MEMORY)
  add_link_options(-msimd128 -fwasm-exceptions -sSHARED_MEMORY -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
                   -sSTACK_SIZE=1MB -Wno-version-check)
else()
  set(variants plain)
  set(cold_options -O0 -gline-tables-only)
  set(hot_options -O1 -gline-tables-only)
  add_link_options(-pthread -fuse-ld=lld)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # The kernels are written for 128-bit vectors.
    add_compile_options(-msse4.2)
  endif()
  if(LANEWISE_SANITIZERS)
    add_compile_options(-fsanitize=${LANEWISE_SANITIZERS} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${LANEWISE_SANITIZERS})
  endif()
endif()

file(GLOB_RECURSE hot_sources CONFIGURE_DEPENDS src/kernels/*.cpp src/platform/cpu_probe.cpp)
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS src/*.cpp)
# These run at load, or once for each call, and are compiled for the least size.
file(GLOB_RECURSE load_time_sources src/api/*.cpp src/formats/*.cpp src/graph/*.cpp src/passes/*.cpp src/profiles/*.cpp
     src/backends/simd/lowering/*.cpp)
foreach(name backends/backend backends/options backends/simd/f32/choose_algorithm backends/simd/f32/winograd_choice
             backends/simd/kernel_choice backends/simd/packed_layers backends/simd/simd_backend base/error
             base/near_names base/string_table base/text ffi/registry ops/builder ops/derivation ops/fold_budget
             ops/registry runtime/carried_state runtime/needs runtime/output_choice runtime/profiler runtime/program
             runtime/rehearsal runtime/session)
  list(APPEND load_time_sources src/${name}.cpp)
endforeach()
set(profiles standard full)
list(TRANSFORM profiles REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/profiles/\\0.cpp" OUTPUT_VARIABLE profile_sources)
list(REMOVE_ITEM cold_sources ${hot_sources} ${profile_sources})

# Compiled once, for size.
add_library(core OBJECT ${cold_sources})
target_compile_options(core PRIVATE ${cold_options})
precompile(core)
if(EMSCRIPTEN)
  set_source_files_properties(${load_time_sources} PROPERTIES COMPILE_OPTIONS -Oz)
endif()

# A program links one of these, which decides what the linker keeps of the rest.
foreach(profile IN LISTS profiles)
  add_library(profile_${profile} OBJECT src/profiles/${profile}.cpp)
  target_compile_options(profile_${profile} PRIVATE ${cold_options})
endforeach()

# Compiled for speed, once for each instruction set.
foreach(variant IN LISTS variants)
  add_library(kernels_${variant} OBJECT ${hot_sources})
  target_compile_options(kernels_${variant} PRIVATE ${hot_options} ${${variant}_options})
  precompile(kernels_${variant} <xsimd/xsimd.hpp>)
endforeach()

if(EMSCRIPTEN)
  include(cmake/modules.cmake)
endif()
include(cmake/fuzz.cmake)
include(cmake/tests.cmake)
