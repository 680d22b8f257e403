// A parsed expression, and the operators and functions that it may hold.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/formats/expression/value.hpp"

namespace gridtune::syntax {

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  index,
  equal,
  unequal,
  less,
  at_most,
  greater,
  at_least,
  in,
  not_in,
};

Value apply(Operator op, const Value& a, const Value& b);

using Function = Value (*)(std::span<const Value> arguments);

/// Throws if there is none of that name, or if it takes another number of arguments.
Function find_function(std::string_view name, std::size_t arguments);

enum class Kind : std::uint8_t {
  constant,
  name,           ///< one of the caller's
  loop_name,      ///< of a comprehension; the outermost has slot 0
  operation,      ///< on two children
  both,           ///< `and`
  either,         ///< `or`
  choice,         ///< condition, then, else
  list,           ///< items
  call,           ///< arguments
  comprehension,  ///< item, source, condition
};

struct Node {
  Kind kind = Kind::constant;
  std::vector<Node> children;
  Value constant;
  Operator op = Operator::add;
  Function function = nullptr;
  std::size_t slot = 0;
  std::size_t depth = 1;
  std::size_t nodes = 1;
  std::string name;
};

/// A name's slot is its index in `names`.
Node parse(std::string_view text, std::span<const std::string> names);

}  // namespace gridtune::syntax
