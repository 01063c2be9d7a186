# The header-only libraries.
set(LANEWISE_HEADERS "" CACHE PATH "A folder that holds xsimd, flatbuffers, nlohmann, dlpack and doctest")

include_directories(SYSTEM ${LANEWISE_HEADERS} node_modules/protozero/include)
