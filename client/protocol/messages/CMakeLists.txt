gridtune_module(gridtune_messages
  SOURCES model_json.cpp
  PUBLIC gridtune_model nlohmann_json::nlohmann_json)
