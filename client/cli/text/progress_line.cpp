#include "client/cli/text/progress_line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {

std::string progress_line(const Progress& progress, std::size_t columns) {
  constexpr std::size_t widest_bar = 30;
  const std::size_t bar = std::min(widest_bar, columns / 3);
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * static_cast<double>(bar)), '#');
  const std::string whole =
      fmt::format("[{:{}}] {:3}% {}", filled, bar, static_cast<int>(100 * fraction),
                  printable(progress.message));
  return std::string{clipped(whole, std::max<std::size_t>(columns, 1) - 1)};
}

}  // namespace gridtune::cli
