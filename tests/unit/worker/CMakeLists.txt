gridtune_module(gridtune_worker_process
  SOURCES worker_process.cpp
  PUBLIC gridtune_worker_core gridtune_test_support)
add_dependencies(gridtune_worker_process gridtune-worker gridtune_bundled_plugins)

gridtune_test(gridtune_worker_test
  SOURCES nvml_test.cpp source_test.cpp worker_test.cpp LINK gridtune_worker_process)
add_dependencies(gridtune_worker_test gridtune_cli gridtuned gridtune-record)

# Builds tests/plugins/<name>.so.
function(worker_fixture name source)
  add_library(worker_fixture_${name} MODULE ${source})
  target_compile_definitions(worker_fixture_${name} PRIVATE ${ARGN})
  target_link_libraries(worker_fixture_${name} PRIVATE gridtune::plugin)
  set_target_properties(worker_fixture_${name} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins
    CUDA_ARCHITECTURES ${architectures})
  add_dependencies(gridtune_worker_test worker_fixture_${name})
endfunction()

set(architectures 80-real)
worker_fixture(odd odd_plugin.c ENTRY=gridtune_plugin_v1)
worker_fixture(abi_7 odd_plugin.c ENTRY=gridtune_plugin_v7)
worker_fixture(no_entry odd_plugin.c ENTRY=something_else)
worker_fixture(fake_nvml fake_nvml.c)
worker_fixture(unedited edited_kernels.cu)
worker_fixture(other_edits edited_kernels.cu OTHER_EDITS)
worker_fixture(kernel_edit edited_kernels.cu KERNEL_EDIT=1)
worker_fixture(data_edit edited_kernels.cu DATA_EDIT=1)

set(architectures 80-virtual)
worker_fixture(ptx_unedited edited_kernels.cu)
worker_fixture(ptx_kernel_edit edited_kernels.cu KERNEL_EDIT=1)
