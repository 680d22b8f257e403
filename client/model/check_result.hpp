// What `gridtune check` finds out about one kernel.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune {

/// Launches that fail for one cause.
struct Mistake {
  std::string example;  ///< the first of them: launch, size, buffer, index and what to change
  std::uint32_t launches = 1;
};

struct CheckResult {
  std::string kernel;
  std::vector<Size> sizes;     ///< at which launches were verified
  std::uint32_t launches = 0;  ///< at all those sizes together
  std::uint32_t inexact = 0;   ///< within tolerance, but not bit-identical to the reference
  std::vector<Mistake> mistakes;
  std::vector<std::string> notes;  ///< what could not be checked, and why

  [[nodiscard]] bool passed() const { return mistakes.empty() && launches != 0; }
};

}  // namespace gridtune
