gridtune_test(tuning_tests
  SOURCES
    calls_test.cpp check_test.cpp disturbance_test.cpp faults_test.cpp inference_test.cpp
    parameter_search_test.cpp quality_test.cpp rewrite_search_test.cpp search_test.cpp
  LINK gridtune_daemon_exchange gridtune_daemon_tuning_calls gridtune_daemon_tuning_captures)
target_compile_definitions(tuning_tests PRIVATE
  SHIPPED_RECORDING="${PROJECT_SOURCE_DIR}/examples/hopper.json.gz")
