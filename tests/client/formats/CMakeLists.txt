gridtune_test(formats_test
  SOURCES capture_test.cpp cron_test.cpp data_file_test.cpp expression_test.cpp manifest_test.cpp
    signature_test.cpp t1_test.cpp trace_schedule_test.cpp
  LINK gridtune_client_cli_text gridtune_client_formats_manifest gridtune_client_formats_cron)
