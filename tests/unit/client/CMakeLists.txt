gridtune_test(client_tests
  SOURCES c_client.c library_test.cpp plan_test.cpp table_test.cpp text_test.cpp
  LINK gridtune::gridtune gridtune_messages)

find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
  add_executable(property_tests plan_property_test.cpp)
  target_link_libraries(property_tests PRIVATE gridtune::headers rapidcheck GTest::gtest_main)
  gtest_discover_tests(property_tests DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS cpu ENVIRONMENT "RC_PARAMS=seed=20 max_success=3000")
else()
  message(NOTICE "gridtune: RapidCheck was not found, so the property tests are left out.")
endif()
