gridtune_module(gridtune_table
  SOURCES contract_hash.cpp demand_report.cpp table.cpp
  PUBLIC gridtune::headers)
