#include "daemon/catalog/validation.hpp"

#include <algorithm>
#include <cctype>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

constexpr std::size_t listed_names = 12;  // as many as fit on one line
constexpr std::size_t max_gpu_name = 90;  // a MIG name in its long form has under 60

}  // namespace

std::string name_list(const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), listed_names); ++i) {
    list += (i == 0 ? "" : ", ") + names[i];
  }
  return names.size() > listed_names
             ? fmt::format("{} and {} more", list, names.size() - listed_names)
             : list;
}

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

void throw_unknown_kernel(const std::string& name, const std::vector<std::string>& known) {
  if (known.empty()) {
    throw Error("unknown kernel \"{}\": no kernels are registered; run `gridtune plugin add PATH`",
                name);
  }
  throw Error("unknown kernel \"{}\"; the known ones are {}", name, name_list(known));
}

void check_absolute(const std::string& path) {
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) {
    throw Error("the daemon takes absolute paths, and \"{}\" is not one", path);
  }
}

void check_gpu_name(const std::string& gpu) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '/'; };
  if (gpu.size() > max_gpu_name || !std::ranges::all_of(gpu, fits)) {
    throw UsageError("\"{}\" is not a GPU's UUID; `nvidia-smi -L` lists them", gpu);
  }
}

void check_options(const SweepOptions& options) {
  if (options.max_evaluations == 0U) {
    throw UsageError("the number of evaluations must be at least 1");
  }
  if (options.part.index >= options.part.count) {
    throw UsageError("there is no part {} of {}", options.part.index + 1ULL, options.part.count);
  }
}

void check_spec(const KernelSpec& spec) {
  if (spec.name.empty()) {
    throw Error("a kernel has no name");
  }
  if (const char* problem = contract_problem(complete(spec.contract))) {
    throw Error("the kernel \"{}\" has an impossible contract: {}", spec.name, problem);
  }
}

void check_target(const Target& target) {
  const Device& device = target.device;
  if (device.model.name.empty()) {
    throw Error("the device has no name");
  }
  if (device.model.sm_count == 0) {
    throw Error("the device's sm_count is missing, or is 0");
  }
  if (target.function.max_threads == 0 || target.function.max_threads > max_block_threads) {
    throw Error("a function's max_threads is {}, not 1 to 1024", target.function.max_threads);
  }
  if (target.function.static_shared_bytes > device.max_shared_bytes) {
    throw Error("a function has more static shared memory than its device");
  }
}

}  // namespace gridtune
