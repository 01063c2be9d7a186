# The wasm modules and their JavaScript glue, as {dev,release}/lanewise-{,full-,custom-}{plain,relaxed}.{js,wasm}.
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
if(NOT binding_sources)
  return()
endif()

add_library(bindings OBJECT ${binding_sources})
target_compile_options(bindings PRIVATE ${cold_options} -Oz -DEMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0)

# The glue never looks for the wasm or starts a thread: js/runtime does both, and hands it the instance's parts.
# -lexports.js keeps the names of imports and exports, which the pool's threads use without any glue.
# TextDecoder is left out because worklets lack it. Tests use malloc and free to fill the heap.
set(module_options -lembind -fno-rtti -lexports.js --no-entry -sMODULARIZE -sEXPORT_NAME=createGlue -sDYNAMIC_EXECUTION=0
                   -sFILESYSTEM=0 -sASSERTIONS=0 -sENVIRONMENT=web,worker -sTEXTDECODER=0 -sINITIAL_MEMORY=4MB
                   -sIMPORTED_MEMORY -sINCOMING_MODULE_JS_API=instantiateWasm,wasmMemory
                   -sEXPORTED_FUNCTIONS=__emscripten_stack_restore,_malloc,_free -Wno-pthreads-mem-growth
                   -sEXPORTED_RUNTIME_METHODS=lengthBytesUTF8,stringToUTF8)
# Below -O2 the link skips wasm-opt. The objects are the same.
set(dev_options -O1 --profiling-funcs)
# wasm-opt would inline a kernel into its one caller. V8 never optimises a function that is already running, so it
# would stay slow there; apart, it also compresses better.
# What -Os and memory packing remove is repetitive, so the gzipped file is smaller without them.
set(release_options -O2 -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=0,--skip-pass=memory-packing)
# With like functions next to each other, the gzipped file is 6% smaller.
execute_process(COMMAND ${EMSCRIPTEN_ROOT_PATH}/em-config BINARYEN_ROOT OUTPUT_VARIABLE binaryen
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(features threads bulk-memory exception-handling multivalue mutable-globals nontrapping-float-to-int reference-types
             relaxed-simd sign-ext simd)
list(TRANSFORM features PREPEND --enable-)
set(order_script ${PROJECT_SOURCE_DIR}/scripts/order-functions.ts)
set(order_functions ${PROJECT_SOURCE_DIR}/node_modules/.bin/tsx ${order_script})

# scripts/custom-profile.ts writes this for `npm run build -- --for`.
file(TOUCH ${PROJECT_BINARY_DIR}/custom_profile.cpp)
add_library(profile_custom OBJECT ${PROJECT_BINARY_DIR}/custom_profile.cpp)
target_compile_options(profile_custom PRIVATE ${cold_options})

foreach(mode dev release)
  foreach(profile IN LISTS profiles ITEMS custom)
    foreach(variant IN LISTS variants)
      string(REPLACE "standard-" "" name ${profile}-${variant})
      add_executable(${mode}_${name})
      target_link_libraries(${mode}_${name} PRIVATE bindings core profile_${profile} kernels_${variant})
      target_link_options(${mode}_${name} PRIVATE ${module_options} ${${mode}_options} ${${variant}_options})
      set_target_properties(${mode}_${name} PROPERTIES OUTPUT_NAME lanewise-${name} SUFFIX .js
                                                       RUNTIME_OUTPUT_DIRECTORY ${mode})
      if(mode STREQUAL release)
        set(wasm ${PROJECT_BINARY_DIR}/release/lanewise-${name}.wasm)
        add_custom_command(TARGET release_${name} POST_BUILD
                           COMMAND ${order_functions} ${wasm} ${binaryen}/bin/wasm-opt ${features})
        set_target_properties(release_${name} PROPERTIES LINK_DEPENDS ${order_script})
      endif()
    endforeach()
  endforeach()
endforeach()

# Runs in Node, for `npm run graph` and to find what a model needs.
add_executable(print_graph tools/print_graph.cpp tools/graph_text.cpp)
target_compile_options(print_graph PRIVATE -O0)
target_link_libraries(print_graph PRIVATE core kernels_plain)
target_link_options(print_graph PRIVATE -O1 -sENVIRONMENT=node,worker -sNODERAWFS -sEXIT_RUNTIME)
set_target_properties(print_graph PROPERTIES SUFFIX .cjs)

# For tests only: the plain module with an allocator that fails on demand.
add_executable(faults EXCLUDE_FROM_ALL tests/robustness/allocation_faults.cpp)
target_link_libraries(faults PRIVATE bindings core profile_full kernels_plain)
target_link_options(faults PRIVATE ${module_options} ${dev_options})
set_target_properties(faults PROPERTIES OUTPUT_NAME lanewise-faults SUFFIX .js RUNTIME_OUTPUT_DIRECTORY faults)
