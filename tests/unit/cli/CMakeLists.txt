gridtune_test(cli_test SOURCES render_test.cpp report_test.cpp LINK gridtune_report)
