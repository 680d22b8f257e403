#pragma once

#include <span>

namespace gridtune {

/// Entry i takes the schema from version i to i + 1. A released entry never changes.
std::span<const char* const> migrations();

}  // namespace gridtune
