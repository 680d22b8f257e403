gridtune_module(gridtune_messages
  SOURCES json_fields.cpp messages_json.cpp model_json.cpp savings.cpp summary_messages.cpp
  PUBLIC gridtune_model nlohmann_json::nlohmann_json)
