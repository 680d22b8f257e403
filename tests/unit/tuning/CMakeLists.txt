gridtune_test(tuning_tests SOURCES faults_test.cpp search_test.cpp LINK gridtune_tuning)
