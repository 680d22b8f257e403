gridtune_module(gridtune_test_support
  SOURCES fake_plugin.cpp home.cpp process.cpp
  PUBLIC gridtune_messages gridtune_system)

add_executable(gridtune_fake_worker fake_worker.cpp)
set_target_properties(gridtune_fake_worker PROPERTIES OUTPUT_NAME gridtune-fake-worker)
target_link_libraries(gridtune_fake_worker PRIVATE gridtune_manifest gridtune_test_support)
