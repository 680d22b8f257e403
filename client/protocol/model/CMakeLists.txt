gridtune_module(gridtune_model SOURCES parse.cpp text.cpp PUBLIC gridtune_table fmt::fmt)
