// Declares JSON conversions without the weight of the JSON library's main header.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace gridtune {

using Json = nlohmann::json;

}  // namespace gridtune

#define GRIDTUNE_DECLARE_JSON(Type)            \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value)
