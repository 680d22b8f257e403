# Builds tests/plugins/features.so and tests/plugins/broken.so.
foreach(name features broken)
  gridtune_add_plugin(gridtune_${name}_plugin ${name}.cu OUTPUT_NAME ${name})
  set_target_properties(gridtune_${name}_plugin PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
endforeach()

gridtune_test(gridtune_gpu_worker_test LABEL gpu SOURCES worker_test.cpp LINK gridtune_worker_process)
add_dependencies(gridtune_gpu_worker_test gridtune_features_plugin gridtune_broken_plugin)

add_subdirectory(client)

gridtune_test(gridtune_gpu_sweep_test LABEL gpu
  SOURCES sweep_test.cpp LINK gridtune_test_support gridtune_messages gridtune_system)
