#pragma once

#include <optional>

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// The value of %tid.x, %laneid or another register that follows from a thread's place in the
/// launch. Returns nothing for any other name, such as %smid or %clock.
std::optional<Value> special_register(Values& values, std::string_view name, Unit unit);

}  // namespace gridtune::ptx
