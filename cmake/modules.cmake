# The wasm modules and their JavaScript glue, as {dev,release}/lanewise-{plain,relaxed}.{mjs,wasm}.
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
if(NOT binding_sources)
  return()
endif()

add_library(bindings OBJECT ${binding_sources})
target_compile_options(bindings PRIVATE ${cold_options})

set(module_options -lembind --no-entry -sMODULARIZE -sEXPORT_ES6 -sDYNAMIC_EXECUTION=0 -sFILESYSTEM=0)
# Below -O2 the link skips wasm-opt and takes seconds. The objects are the same.
set(dev_options -O1 --profiling-funcs)
set(release_options -O3)

foreach(mode dev release)
  foreach(variant IN LISTS variants)
    add_executable(${mode}_${variant})
    target_link_libraries(${mode}_${variant} PRIVATE bindings core kernels_${variant})
    target_link_options(${mode}_${variant} PRIVATE ${module_options} ${${mode}_options} ${${variant}_options})
    set_target_properties(${mode}_${variant} PROPERTIES OUTPUT_NAME lanewise-${variant} SUFFIX .mjs
                                                        RUNTIME_OUTPUT_DIRECTORY ${mode})
  endforeach()
endforeach()
