# Builds features.so, unset_variables.so and other_profiler.so in tests/plugins.
gridtune_add_plugin(gridtune_features_plugin features.cu OUTPUT_NAME features)
gridtune_add_plugin(gridtune_unset_plugin unset_variables.cu OUTPUT_NAME unset_variables)
add_library(other_profiler MODULE other_profiler.c)
target_link_libraries(other_profiler PRIVATE CUDA::cupti)
set_target_properties(gridtune_features_plugin gridtune_unset_plugin other_profiler PROPERTIES
  PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)

gridtune_test(gridtune_gpu_worker_test LABEL gpu SOURCES worker_test.cpp LINK gridtune_worker_process)
add_dependencies(gridtune_gpu_worker_test
  gridtune_features_plugin gridtune_zoo other_profiler worker_fixture_no_entry)

add_subdirectory(client)

add_executable(gridtune-neighbour neighbour.cu)

gridtune_test(gridtune_gpu_sweep_test LABEL gpu
  SOURCES sharing_test.cpp sweep_test.cpp LINK gridtune_worker_process)
add_dependencies(gridtune_gpu_sweep_test gridtune-neighbour)

add_executable(gridtune-recorded recorded.cu)
add_executable(gridtune-rewritable rewritable.cu)
add_executable(gridtune-served served.cu)
add_executable(gridtune-unreplayable unreplayable.cu)
target_compile_options(gridtune-unreplayable PRIVATE --default-stream=per-thread)

gridtune_test(gridtune_gpu_source_test LABEL gpu
  SOURCES evidence_test.cpp manifest_test.cpp record_test.cpp run_test.cpp tolerance_test.cpp
  LINK gridtune_worker_process gridtune::gridtune_static)
target_link_libraries(gridtune_gpu_source_test PRIVATE CUDA::cudart_static)
add_dependencies(gridtune_gpu_source_test
  gridtune-example-matmul gridtune-inject gridtune-recorded gridtune-unreplayable
  gridtune-served gridtune_unset_plugin)

gridtune_test(gridtune_gpu_rewrite_test LABEL gpu SOURCES forced_rewrites_test.cpp rewritten_run_test.cpp
  LINK gridtune_client_compiler gridtune_test_support gridtune::gridtune_static CUDA::cudart_static)
target_compile_definitions(gridtune_gpu_rewrite_test PRIVATE
  REWRITE_KERNELS="${PROJECT_BINARY_DIR}/tests/client/ptx/rewrite/kernels.75.ptx")
add_dependencies(gridtune_gpu_rewrite_test
  gridtune-inject gridtune-rewritable gridtune-served rewrite_kernels)
