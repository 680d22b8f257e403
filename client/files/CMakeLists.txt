gridtune_module(gridtune_files
  SOURCES
    content_name.cpp custody.cpp file_access.cpp links.cpp output_file.cpp removal_guard.cpp
    replacement.cpp whole_file.cpp
  PUBLIC gridtune_model gridtune_system)
