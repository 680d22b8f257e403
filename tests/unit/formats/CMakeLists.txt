gridtune_test(formats_test
  SOURCES capture_test.cpp data_file_test.cpp expression_test.cpp manifest_test.cpp
    signature_test.cpp t1_test.cpp trace_schedule_test.cpp
  LINK gridtune_render gridtune_scratch_folder)
