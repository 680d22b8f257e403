add_library(gridtune_plugin_headers INTERFACE)
add_library(gridtune::plugin ALIAS gridtune_plugin_headers)
target_include_directories(gridtune_plugin_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gridtune_plugin_headers INTERFACE gridtune::headers)

if(NOT GRIDTUNE_HAS_CUDA)
  return()
endif()

# For `#include <dot/dot.cuh>`. These headers define their kernels: include each once per program.
add_library(gridtune_bundled_kernels INTERFACE)
target_include_directories(gridtune_bundled_kernels INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
target_link_libraries(gridtune_bundled_kernels INTERFACE gridtune::headers)

# In a folder of its own, since `plugin add --bundled` should not start hundreds of compilations.
foreach(file matmul/matmul.cu matmul/matmul.toml)
  configure_file(kernels/${file} ${PROJECT_BINARY_DIR}/plugins/${file} COPYONLY)
endforeach()

add_custom_target(gridtune_bundled_plugins)
foreach(name vector_add saxpy gelu dot histogram transpose stencil3d spmv_csr softmax_rows)
  gridtune_add_plugin(${name}_plugin kernels/${name}/plugin.cu
    OUTPUT_NAME ${name} FINGERPRINT kernels/${name}/${name}.cuh)
  set_target_properties(${name}_plugin PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
  add_dependencies(gridtune_bundled_plugins ${name}_plugin)
endforeach()
