gridtune_module(gridtune_model
  SOURCES cron.cpp encodings.cpp parse.cpp text.cpp
  PUBLIC gridtune_table fmt::fmt)
