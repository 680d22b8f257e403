gridtune_test(integration_test
  SOURCES
    access_test.cpp check_test.cpp control_test.cpp daemon_test.cpp demand_test.cpp
    evidence_test.cpp kept_capture_test.cpp output_test.cpp
    formats_test.cpp input_test.cpp kill_test.cpp limits_test.cpp peer_files_test.cpp
    storage_test.cpp sweeps_test.cpp unattended_test.cpp variants_test.cpp workers_test.cpp
  LINK gridtune_test_support gridtune_client_cuda_nvcc gridtune_client_formats_capture gridtune_db
    gridtune_client_formats_table gridtune::gridtune_static gridtune::plugin)
add_dependencies(integration_test gridtune_cli gridtuned gridtune_fake_worker)

cmake_path(SET fixtures NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../fixtures)
target_compile_definitions(integration_test PRIVATE FIXTURES="${fixtures}")

# It sees its own copy of the ABI's headers, and nothing else of gridtune.
add_library(abi_1_plugin MODULE ${fixtures}/abi_1/plugin.c)
target_include_directories(abi_1_plugin PRIVATE ${fixtures}/abi_1)
target_link_libraries(abi_1_plugin PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(abi_1_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME abi_1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(integration_test abi_1_plugin)
