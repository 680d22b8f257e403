gridtune_test(cli_test SOURCES capture_tuning_test.cpp render_test.cpp report_test.cpp
  LINK gridtune_client_cli_commands gridtune_client_cli_fleet gridtune_client_cli_html)
gridtune_test(compile_test SOURCES compile_test.cpp LINK gridtune_client_cli_compile)
gridtune_test(draft_test
  SOURCES draft_arguments_test.cpp draft_host_code_test.cpp draft_indices_test.cpp
    draft_launch_test.cpp draft_lengths_test.cpp draft_sources_test.cpp
  LINK gridtune_client_cli_init)
