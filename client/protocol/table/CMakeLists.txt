gridtune_module(gridtune_table SOURCES contract_hash.cpp table.cpp PUBLIC gridtune::headers)
