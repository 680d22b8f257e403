// Checks on what reaches the service from requests, workers and files. Each throws `Error`.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "model.hpp"

namespace gridtune {

/// "a, b, c and 9 more".
std::string name_list(const std::vector<std::string>& names);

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

/// Copying or printing JSON recurses, so depth is bounded before the text is parsed.
void check_json_nesting(std::string_view text);

/// The error's message, without the tag that the JSON library puts before its own.
std::string json_complaint(const std::exception& error);

}  // namespace gridtune
