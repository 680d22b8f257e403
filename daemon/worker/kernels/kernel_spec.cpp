#include "daemon/worker/kernels/kernel_spec.hpp"

#include <algorithm>
#include <cmath>

#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune::worker {
namespace {

/// Room for a templated name with a variant label, and still one line of a table.
constexpr std::size_t max_name_bytes = 200;

/// `printable` escapes what is not UTF-8, and control characters too, which a name may have.
bool is_utf8(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return printable(text) == text;
}

void check_name(const std::string& name) {
  if (name.empty()) {
    throw Error("has a kernel with no name; give one to gridtune::contract()");
  }
  if (name.size() > max_name_bytes) {
    throw Error("has a kernel whose name is longer than {} bytes: \"{}...\"", max_name_bytes,
                printable(name.substr(0, 40)));
  }
  if (!is_utf8(name)) {
    throw Error("has a kernel whose name is not plain UTF-8: \"{}\"", printable(name));
  }
}

bool holds_legal_size(const Contract& contract, const SizeRange& range) {
  for (unsigned i = 0; i < 3; ++i) {
    const gridtune_axis& axis = contract.axes[i];
    const std::uint64_t high = std::min(range.max[i], axis.max_size);
    if (high - (high % axis.size_multiple) < std::max(range.min[i], axis.min_size)) {
      return false;
    }
  }
  return true;
}

std::string range_problem(const Contract& contract, const SizeRange& range) {
  const std::string sizes = to_text(range);
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (range.min[axis] == 0 || range.max[axis] > max_extent) {
      return fmt::format("its sizes ({}) must be positive; declare them with sizes()", sizes);
    }
    if (range.min[axis] > range.max[axis]) {
      return fmt::format("its sizes ({}) must start with the smaller", sizes);
    }
    if (axis >= contract.dimensions && range.max[axis] != 1) {
      return fmt::format("its sizes ({}) have more axes than its contract's work()", sizes);
    }
  }
  return holds_legal_size(contract, range)
             ? ""
             : fmt::format("its contract allows none of its sizes ({})", sizes);
}

std::string kernel_problem(const gridtune_plugin_kernel& kernel) {
  if (kernel.function_count == 0 || kernel.functions == nullptr) {
    return "it has no function";
  }
  if (kernel.declare == nullptr) {
    return "it declares no arguments";
  }
  if (!std::isfinite(kernel.relative_tolerance) || !std::isfinite(kernel.absolute_tolerance) ||
      kernel.absolute_tolerance < 0) {
    return "its tolerance is negative or not finite";
  }
  return "";
}

std::string spec_problem(const KernelSpec& spec) {
  if (const char* problem = contract_problem(spec.contract)) {
    return fmt::format("no kernel can keep its contract, since {}", problem);
  }
  for (const Size& size : spec.sizes) {
    if (std::string problem = range_problem(spec.contract, {size, size}); !problem.empty()) {
      return problem;
    }
  }
  return range_problem(spec.contract, spec.range);
}

void refuse_if(const std::string& problem, const KernelSpec& spec) {
  if (!problem.empty()) {
    throw Error("declares \"{}\" wrongly: {}", printable(spec.name), problem);
  }
}

}  // namespace

void check_kernel_spec(const KernelSpec& spec) {
  check_name(spec.name);
  refuse_if(spec_problem(spec), spec);
}

KernelSpec read_kernel_spec(const gridtune_plugin_kernel* kernel) {
  if (kernel == nullptr || kernel->struct_size < sizeof(gridtune_plugin_kernel) ||
      kernel->contract == nullptr || kernel->contract->struct_size < sizeof(gridtune_contract)) {
    throw Error("has a kernel or a contract that is null or whose struct_size is too small");
  }
  KernelSpec spec;
  spec.name = kernel->contract->name != nullptr ? kernel->contract->name : "";
  spec.contract = complete(*kernel->contract);
  spec.contract.name = nullptr;
  spec.contract.struct_size = sizeof(gridtune_contract);
  spec.fingerprint = kernel->fingerprint != nullptr ? kernel->fingerprint : "";
  spec.range = {kernel->min_size, kernel->max_size};
  if (kernel->sizes != nullptr && kernel->size_count > 0) {
    spec.sizes.assign(kernel->sizes, kernel->sizes + kernel->size_count);
    const auto in_range = [&](const Size& size) { return spec.range.contains(size); };
    if (!std::ranges::all_of(spec.sizes, in_range)) {
      spec.range = bounding_range(spec.sizes);
    }
  }
  check_kernel_spec(spec);
  refuse_if(kernel_problem(*kernel), spec);
  return spec;
}

}  // namespace gridtune::worker
