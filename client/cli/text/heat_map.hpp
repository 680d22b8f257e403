#pragma once

#include <string>

#include "client/cli/text/surface.hpp"

namespace gridtune::cli {

/// What the output may use. Glyphs alone carry all of the meaning.
struct Style {
  bool colour = false;
  bool unicode = false;
};

/// The map, each row's best time, and a legend.
std::string heat_map(const Surface& surface, Style style);

}  // namespace gridtune::cli
