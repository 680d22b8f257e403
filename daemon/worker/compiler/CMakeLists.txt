# From a manifest's source to cubins. It needs the toolkit, but no GPU.
gridtune_module(gridtune_compiler
  SOURCES compiler.cpp cubin_cache.cpp nvcc.cpp nvrtc.cpp ptx_linker.cpp tool_options.cpp
  PUBLIC gridtune_hashes gridtune_manifest gridtune_toolkit
  PRIVATE gridtune_files gridtune_messages)
