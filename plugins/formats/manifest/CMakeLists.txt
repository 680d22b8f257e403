gridtune_module(gridtune_manifest
  SOURCES
    compiler_options.cpp contents.cpp data_file.cpp element_type.cpp file_format.cpp manifest.cpp
    manifest_space.cpp package.cpp packing.cpp rehearsal.cpp signature.cpp source_text.cpp
    t1_file.cpp toml_file.cpp toml_section.cpp
  PUBLIC gridtune_archive gridtune_expression gridtune::plugin
  PRIVATE gridtune_messages gridtune_toml Threads::Threads)
