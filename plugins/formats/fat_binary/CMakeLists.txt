gridtune_module(gridtune_fat_binary
  SOURCES fat_binary.cpp PUBLIC gridtune_model PRIVATE gridtune_lz4 gridtune_zstd)
