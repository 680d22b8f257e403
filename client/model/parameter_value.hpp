#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace gridtune {

/// Of a compile-time parameter: a tile's size, a switch, the name of a type.
using ParameterValue = std::variant<bool, std::int64_t, double, std::string>;
using Parameters = std::map<std::string, ParameterValue>;

}  // namespace gridtune
