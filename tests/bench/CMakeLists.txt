find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME Benchmark.Driver COMMAND Python3::Interpreter -B -m unittest
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Benchmark.Driver PROPERTIES LABELS cpu TIMEOUT 300)
endif()

add_subdirectory(client)

add_executable(gridtune-ptx-bench ptx_speed.cpp)
target_link_libraries(gridtune-ptx-bench PRIVATE gridtune_client_ptx_proof gridtune_client_system_files)

if(NOT GRIDTUNE_HAS_CUDA)
  return()
endif()

add_executable(gridtune-referee
  referee/burst.cpp referee/judge.cpp referee/main.cpp referee/space.cpp referee/stencil3d.cu
  referee/subjects.cu)
# The example's device.hpp has owners for CUDA's handles. Nothing here comes from the worker.
target_include_directories(gridtune-referee PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(gridtune-referee PRIVATE
  gridtune_bundled_kernels nlohmann_json::nlohmann_json CUDA::cudart_static)

add_executable(gridtune-vector-add vector_add.cu)

gridtune_add_plugin(quadratic_map_plugin slow_kernel/plugin.cu OUTPUT_NAME quadratic_map)
set_target_properties(quadratic_map_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_library(idle_cupti MODULE idle_cupti.c)
add_library(kernel_timer MODULE kernel_timer.c)
target_link_libraries(idle_cupti PRIVATE CUDA::cupti)
target_link_libraries(kernel_timer PRIVATE CUDA::cupti)
set_target_properties(idle_cupti kernel_timer PROPERTIES
  PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
