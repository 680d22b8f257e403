#pragma once

#include <string>
#include <vector>

namespace gridtune::cli {

/// Runs a program with the recorder injected, writing to `folder`, and returns its exit status,
/// or 128 plus its signal. It has our terminal; `quiet_stdout` sends its output to stderr.
int run_recorded(const std::vector<std::string>& words, const std::string& folder,
                 bool quiet_stdout);

}  // namespace gridtune::cli
