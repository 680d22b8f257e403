gridtune_test(demand_test
  SOURCES demand_test.cpp
  LINK gridtune_client_objects gridtune_system gridtune_scratch_folder)
target_include_directories(demand_test PRIVATE ${PROJECT_SOURCE_DIR}/client/src)
