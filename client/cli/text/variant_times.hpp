// The measurements of a kernel with parameters, in order and as a surface.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/text/heat_map.hpp"

namespace gridtune::cli {

struct RankedVariant {
  std::string parameters;
  std::string launch;
  double time_ns = 0;
  const char* mark = "";  ///< "winner", "default" or nothing
};

/// The few fastest, the winner and the default.
std::vector<RankedVariant> fastest_variants(const Shown& shown);

/// The two parameters with the most values against each other, with the best time over all the
/// others. Nothing if no parameter varies.
std::optional<Surface> parameter_surface(const Shown& shown);

}  // namespace gridtune::cli
