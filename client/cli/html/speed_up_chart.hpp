#pragma once

#include <vector>

#include "client/cli/html/html.hpp"
#include "client/model/model.hpp"

namespace gridtune::cli {

/// An SVG of speed-up against the number of elements, both on logarithmic axes.
Html speed_up_chart(const std::vector<Result>& winners);

}  // namespace gridtune::cli
