# Parsing the standard library is most of the work of compiling a file, so it is precompiled.

# CMake's own spelling holds an absolute path that keeps ccache from sharing objects between checkouts.
set(CMAKE_CXX_COMPILE_OPTIONS_CREATE_PCH -Xclang -emit-pch -Xclang -fno-pch-timestamp -Xclang -fmodules-embed-all-files
                                         -Xclang -include -Xclang cmake_pch.hxx -x c++-header)
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)

# Precompiles the common standard headers for `target`, and any others that are given.
function(precompile target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir)
  target_precompile_headers(
    ${target} PRIVATE <algorithm> <array> <atomic> <bit> <cmath> <concepts> <cstring> <deque> <functional> <limits> <map>
    <memory> <numeric> <optional> <span> <string> <string_view> <unordered_map> <variant> <vector> ${ARGN})
endfunction()
