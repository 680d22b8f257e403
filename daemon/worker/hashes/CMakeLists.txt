# What the hashes of a compiled plugin are made from. Nothing here calls CUDA.
gridtune_module(gridtune_hashes
  SOURCES
    code_graph.cpp cubin_graph.cpp declared_steps.cpp device_code.cpp format_1_hash.cpp
    host_code.cpp ptx_graph.cpp
  PUBLIC gridtune_fat_binary gridtune_toolkit gridtune::plugin)
