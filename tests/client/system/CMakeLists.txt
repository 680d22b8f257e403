gridtune_test(system_test
  SOURCES descriptor_store_test.cpp memory_limit_test.cpp process_test.cpp
  LINK gridtune_client_system_process)
