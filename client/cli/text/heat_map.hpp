#pragma once

#include <string>

#include "client/cli/text/surface.hpp"

namespace gridtune::cli {

/// The terminal features that output may use. The glyphs carry the meaning without colour too.
struct Style {
  bool colour = false;
  bool unicode = false;
};

/// The map, each row's best time, and a legend.
std::string heat_map(const Surface& surface, Style style);

}  // namespace gridtune::cli
