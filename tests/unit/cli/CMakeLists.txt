gridtune_test(cli_test SOURCES render_test.cpp LINK gridtune_render)
