gridtune_test(service_test
  SOURCES cron_test.cpp files_test.cpp service_test.cpp
  LINK gridtune_server gridtune_scratch_folder gridtune_test_support)
