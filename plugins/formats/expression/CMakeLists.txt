gridtune_module(gridtune_expression
  SOURCES expression.cpp functions.cpp operators.cpp parser.cpp value.cpp
  PUBLIC gridtune_model)
