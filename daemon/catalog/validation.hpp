// Checks on what reaches the service from requests, workers and files. Each throws `Error`.
#pragma once

#include <string>
#include <vector>

#include "client/model/model.hpp"

namespace gridtune {

/// Lists names on one line, as in "a, b, c and 9 more".
std::string name_list(const std::vector<std::string>& names);

/// Used to make an error name the user's file, and not the daemon's copy of it.
std::string replace_all(std::string text, const std::string& from, const std::string& to);

[[noreturn]] void throw_unknown_kernel(const std::string& name,
                                       const std::vector<std::string>& known);

/// A path must be absolute, since the daemon's current folder is not its caller's.
void check_absolute(const std::string& path);

/// A GPU's name must be empty, or fit to be the whole of CUDA_VISIBLE_DEVICES.
void check_gpu_name(const std::string& gpu);

void check_options(const SweepOptions& options);
void check_spec(const KernelSpec& spec);

/// Checks the numbers that launch arithmetic and the search rely on.
void check_target(const Target& target);

}  // namespace gridtune
