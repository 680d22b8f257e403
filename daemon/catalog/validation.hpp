// Checks on what reaches the service from requests, workers and files. Each throws `Error`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/model/model.hpp"

namespace gridtune {

/// "a, b, c and 9 more".
std::string name_list(const std::vector<std::string>& names);

/// So that an error names the user's file, and not the daemon's copy of it.
std::string replace_all(std::string text, const std::string& from, const std::string& to);

[[noreturn]] void throw_unknown_kernel(const std::string& name,
                                       const std::vector<std::string>& known);

/// The daemon's current folder is not its caller's.
void check_absolute(const std::string& path);

/// Empty, or fit to be the whole of CUDA_VISIBLE_DEVICES.
void check_gpu_name(const std::string& gpu);

void check_options(const SweepOptions& options);
void check_spec(const KernelSpec& spec);

/// That launch arithmetic and the search can rely on its numbers.
void check_target(const Target& target);

}  // namespace gridtune
