gridtune_test(integration_test
  SOURCES check_test.cpp daemon_test.cpp demand_test.cpp input_test.cpp sweeps_test.cpp
  LINK gridtune_test_support gridtune::gridtune_static)
add_dependencies(integration_test gridtune_cli gridtuned gridtune_fake_worker)
