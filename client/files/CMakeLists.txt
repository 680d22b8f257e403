gridtune_module(gridtune_files
  SOURCES custody.cpp whole_file.cpp
  PUBLIC gridtune_model gridtune_system)
