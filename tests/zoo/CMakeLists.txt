# Builds tests/zoo/<name>.so.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/zoo)
add_custom_target(gridtune_zoo)
foreach(name bounds contracts faults values)
  gridtune_add_plugin(gridtune_zoo_${name} ${name}.cu OUTPUT_NAME ${name})
  add_dependencies(gridtune_zoo gridtune_zoo_${name})
endforeach()

add_library(gridtune_zoo_aborts MODULE aborts.c)
target_link_libraries(gridtune_zoo_aborts PRIVATE gridtune::plugin)
set_target_properties(gridtune_zoo_aborts PROPERTIES PREFIX "" OUTPUT_NAME aborts)
add_dependencies(gridtune_zoo gridtune_zoo_aborts)

gridtune_test(gridtune_zoo_test LABEL gpu SOURCES zoo_test.cpp LINK gridtune_test_support)
gridtune_test(gridtune_zoo_files_test SOURCES files_test.cpp LINK gridtune_test_support)
add_dependencies(gridtune_zoo_test gridtune_zoo)
add_dependencies(gridtune_zoo_files_test gridtune_zoo worker_fixture_abi_7)
