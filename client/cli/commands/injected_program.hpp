// Starts a program with gridtune's library in it.
#pragma once

#include <string>
#include <vector>

namespace gridtune::cli {

/// "NAME=VALUE" for each variable that makes a program get its winners.
std::vector<std::string> serving_variables();

/// The program takes this process's place, and so has its signals, its terminal and its parent.
[[noreturn]] void become_served(const std::vector<std::string>& words);

/// Throws `Error` if a profiler has the place in the driver that the recorder needs.
void require_no_other_tool();

/// Runs a program with the recorder too, writing to `folder`, and returns its exit status, or 128
/// plus its signal. It has our terminal; `quiet_stdout` sends its output to stderr. Call
/// `require_no_other_tool` first.
int run_recorded(const std::vector<std::string>& words, const std::string& folder,
                 bool quiet_stdout);

}  // namespace gridtune::cli
