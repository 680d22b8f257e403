#pragma once

#include <optional>

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// The value of %tid.x, %laneid or another register that follows from a thread's place in the
/// launch. Returns nothing for any other name, such as %smid or %clock.
std::optional<Value> special_register(Values& values, std::string_view name, Unit unit);

/// No two readings of such a register need be equal.
inline bool is_clock(std::string_view name) {
  return name.starts_with("%clock") || name.starts_with("%globaltimer");
}

}  // namespace gridtune::ptx
