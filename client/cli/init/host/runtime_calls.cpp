#include "client/cli/init/host/runtime_calls.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridtune::cli {
namespace {

/// The members of cudaDeviceProp that launches are computed from, with their cudaDeviceAttr.
constexpr std::array<std::pair<std::string_view, int>, 9> gpu_properties{
    {{"maxThreadsPerBlock", 1},
     {"maxGridSize[0]", 5},
     {"sharedMemPerBlock", 8},
     {"warpSize", 10},
     {"multiProcessorCount", 16},
     {"maxThreadsPerMultiProcessor", 39},
     {"sharedMemPerMultiprocessor", 81},
     {"sharedMemPerBlockOptin", 97},
     {"maxBlocksPerMultiProcessor", 106}}};

/// cuda_runtime.h wraps many functions in templates of the same name.
bool is_function(std::string_view symbol, std::string_view name) {
  return symbol == name ||
         (symbol.starts_with("_Z") && symbol.find(fmt::format("{}{}I", name.size(), name)) <= 3);
}

std::string zeroed_place(std::size_t allocation) { return fmt::format("zeroed:{}:", allocation); }

}  // namespace

bool RuntimeCalls::follow(HostFrame& frame, std::string_view symbol,
                          std::span<const HostValue> arguments) {
  if (arguments.size() < 2) {
    return false;
  }
  const auto number = [&](std::size_t i) { return frame.number(arguments[i]); };
  const auto is = [symbol](std::string_view name) { return is_function(symbol, name); };
  if (is("cudaMalloc") || is("cudaMallocAsync") || is("cudaMallocManaged")) {
    const ptx::Value pointer = values_.add({.is_lost = true, .allocated_bytes = number(1)});
    memory_.entries[frame.pointee(arguments[0])] = {pointer};
    // The host's own stores may change managed memory, so its contents are not tracked.
    if (!is("cudaMallocManaged")) {
      memory_.entries[zeroed_place(values_.variable_of(pointer).value())] = {};
    }
    return true;
  }
  if (const auto allocation = values_.variable_of(number(0));
      allocation && arguments.size() > 2 && memory_.find(zeroed_place(*allocation)) != nullptr &&
      (is("cudaMemset") || is("cudaMemsetAsync"))) {
    memory_.entries[zeroed_place(*allocation)] = {number(1) == ptx::zero ? number(2) : ptx::zero};
    return true;
  }
  if (const auto which = values_.graph().constant(number(1));
      which && is("cudaDeviceGetAttribute")) {
    memory_.entries[frame.pointee(arguments[0])] = {attribute(*which)};
    return true;
  }
  if (symbol.starts_with("cudaGetDeviceProperties")) {
    const std::string place = frame.pointee(arguments[0]);
    memory_.overwrite(place, inputs_.new_origin(true));
    for (const auto& [member, which] : gpu_properties) {
      memory_.entries[fmt::format("{}.{}", place, member)] = {attribute(which)};
    }
    return true;
  }
  return false;
}

void RuntimeCalls::forget_contents(const HostValue& pointer) {
  HostMemory::Entries given =
      pointer.place.empty() ? HostMemory::Entries{} : memory_.within(pointer.place);
  given[""] = pointer;
  for (const auto& [place, each] : given) {
    if (const auto allocation = allocation_of(each.number);
        allocation && memory_.find(zeroed_place(*allocation)) != nullptr) {
      memory_.entries[zeroed_place(*allocation)] = {};
    }
  }
}

DeviceMemory RuntimeCalls::memory_at(ptx::Value pointer, std::span<const ptx::Value> others) const {
  const auto allocation = allocation_of(pointer);
  if (!allocation) {
    return {};
  }
  ptx::Values& graph = values_.graph();
  const HostValue* zeroed = memory_.find(zeroed_place(*allocation));
  const ptx::Value offset = graph.subtract(pointer, values_.leaf(*allocation));
  const bool is_shared = std::ranges::any_of(others, [&](ptx::Value other) {
    return other != pointer && allocation_of(other) == allocation;
  });
  return {is_shared ? ptx::zero
                    : graph.subtract(*values_.variables[*allocation].allocated_bytes, offset),
          zeroed != nullptr ? graph.subtract(zeroed->number, offset) : ptx::zero};
}

std::optional<std::size_t> RuntimeCalls::allocation_of(ptx::Value pointer) const {
  for (const auto& [term, coefficient] : values_.graph().terms(pointer)) {
    if (const auto variable = values_.variable_of(term);
        variable && coefficient == 1 && values_.variables[*variable].allocated_bytes) {
      return variable;
    }
  }
  return std::nullopt;
}

ptx::Value RuntimeCalls::attribute(std::int64_t number) {
  const auto [found, is_new] = attributes_.try_emplace(number);
  if (is_new) {
    const auto value = gpu_ ? gpu_(static_cast<int>(number)) : std::nullopt;
    found->second = values_.add({.value = value, .is_lost = !value, .is_of_gpu = true});
  }
  return found->second;
}

}  // namespace gridtune::cli
