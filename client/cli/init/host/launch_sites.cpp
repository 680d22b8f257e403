#include "client/cli/init/host/launch_sites.hpp"

#include <ranges>

#include "client/cli/init/host/host_walk.hpp"

namespace gridtune::cli {
namespace {

constexpr std::size_t most_sites = 64;

std::optional<LaunchSite> site_of(const StubCall& call, std::span<const Field> fields,
                                  HostValues& values) {
  const auto in_first_pass = [&](const HostValue& value) {
    ptx::Value number = call.frame.number(value);
    for (const auto& [counter, first] : std::views::reverse(call.open_loops)) {
      number = values.graph().substitute(number, counter, first);
    }
    return number;
  };
  const auto given = [&](const std::string& path) {
    return in_first_pass(call.frame.load(StubCall::launch + path));
  };
  LaunchSite site{.shared_bytes = given(".shared"),
                  .condition = values.graph().both(call.condition, call.assumed),
                  .is_cooperative = call.is_cooperative};
  for (const std::size_t tested : values.variables_in(call.condition)) {
    if (const auto loop = call.ended_loops.find(values.leaf(tested));
        loop != call.ended_loops.end()) {
      site.tested_unseen.push_back(loop->second);
    } else if (const auto argument = values.variables[tested].computed_from) {
      site.tested_unseen.push_back(*argument);
    }
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    site.grid.at(axis) = given(std::string{".grid."} + "xyz"[axis]);
    site.block.at(axis) = given(std::string{".block."} + "xyz"[axis]);
  }
  for (const Field& field : fields) {
    if (field.parameter >= call.arguments.size()) {
      return std::nullopt;
    }
    const HostValue& whole = call.arguments[field.parameter];
    const bool is_member =
        call.has_addresses || !field.path.empty() || (!field.is_pointer && !whole.place.empty());
    site.fields.push_back(
        in_first_pass(is_member ? call.frame.load(call.frame.pointee(whole) + field.path) : whole));
  }
  for (const ptx::Value field : site.fields) {
    DeviceMemory& memory = site.memory.emplace_back(call.runtime.memory_at(field, site.fields));
    memory = {in_first_pass({memory.bytes}), in_first_pass({memory.zeroed_bytes})};
  }
  return site;
}

}  // namespace

std::vector<LaunchSite> find_launch_sites(std::string_view dump, const std::string& symbol,
                                          std::span<const Field> fields, HostValues& values,
                                          const GpuAttributes& gpu) {
  std::vector<LaunchSite> sites;
  walk_host_code(dump, symbol, values, gpu, [&](const StubCall& call) {
    if (auto site = sites.size() < most_sites ? site_of(call, fields, values) : std::nullopt) {
      sites.push_back(std::move(*site));
    }
  });
  return sites;
}

}  // namespace gridtune::cli
