# The real recorder and CLI, on a program that is linked to a fake driver and a fake CUPTI.
add_library(recorder_fake_cupti SHARED fake_cupti.cpp)
add_library(recorder_fake_driver SHARED fake_memory.cpp fake_launches.cpp ../lib/fake_driver.cpp)
target_link_libraries(recorder_fake_cupti PUBLIC gridtune_client_cuda_toolkit)
target_link_libraries(recorder_fake_driver PUBLIC recorder_fake_cupti)
set_target_properties(recorder_fake_cupti PROPERTIES
  OUTPUT_NAME cupti SUFFIX .so.${CUDAToolkit_VERSION_MAJOR})
set_target_properties(recorder_fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(recorder_fake_cupti recorder_fake_driver PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_toolkit)

add_executable(gridtune-fake-program fake_program.cpp)
target_link_libraries(gridtune-fake-program PRIVATE recorder_fake_driver)
# Unlike a RUNPATH, an RPATH comes before an LD_LIBRARY_PATH that holds the real ones.
target_link_options(gridtune-fake-program PRIVATE LINKER:--disable-new-dtags)

gridtune_test(recorder_test SOURCES recorder_test.cpp LINK gridtune_client_formats_capture gridtune_test_support)
add_dependencies(recorder_test gridtune_cli gridtune-inject gridtune-fake-program)
