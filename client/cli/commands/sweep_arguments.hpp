// The parts of a command line that say what to sweep, and how.
#pragma once

#include <charconv>
#include <limits>
#include <string>
#include <vector>

#include "client/cli/commands/commands.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {

template <class Number>
Number parse_number(const std::string& text, const char* what, Number least) {
  Number value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end || value < least) {
    throw UsageError("{} must be a whole number from {} to {}, not \"{}\"", what, least,
                     std::numeric_limits<Number>::max(), text);
  }
  return value;
}

std::vector<TypedSize> typed_sizes(const Arguments& arguments);
/// --evaluations, --seed and --part.
void add_search_options(const Arguments& arguments, SweepOptions& options);
/// All of a request but its kernels and GPUs.
TuneRequest sweep_request(const Arguments& arguments);

struct Targets {
  std::vector<std::string> kernels;
  std::vector<std::string> files;
};

/// Tells kernels from paths, and refuses a name that is neither.
Targets find_targets(const std::vector<std::string>& names);

/// The files of these kernels' plugins, or with none of all plugins, that have changed since they
/// were added.
std::vector<std::string> edited_plugins(const std::vector<std::string>& kernels);

}  // namespace gridtune::cli
