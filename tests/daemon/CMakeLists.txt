# The whole service, on a fake host.
gridtune_test(service_test
  SOURCES
    automatic/automatic_test.cpp exchange/exchange_test.cpp jobs/calls_test.cpp
    jobs/captures_test.cpp jobs/gpus_test.cpp server/files_test.cpp server/service_test.cpp
  LINK gridtune_daemon_server gridtune_test_support)
