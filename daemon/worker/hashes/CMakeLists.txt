# Reads a plugin's code, for its hashes and its variables. Nothing here calls CUDA.
gridtune_module(gridtune_hashes
  SOURCES
    code_graph.cpp cubin_graph.cpp declared_steps.cpp device_code.cpp format_1_hash.cpp
    host_code.cpp kernel_variables.cpp ptx_graph.cpp ptx_module.cpp ptx_variables.cpp
  PUBLIC gridtune_fat_binary gridtune_toolkit gridtune::plugin)
