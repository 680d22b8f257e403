#include "daemon/automatic/wants.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "daemon/catalog/lookups.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {
namespace {

constexpr std::chrono::seconds remembered_for = std::chrono::days{30};

/// With no measurement to go by: a launch, and a few bytes of memory traffic for each element.
constexpr double launch_ns = 2000;
constexpr double element_ns = 0.005;

double expected_ns(const KernelInfo& kernel, const Demand& row) {
  const Result* nearest = nullptr;
  for (const Served& served : kernel.devices) {
    for (const Result& winner : served.winners) {
      if (served.target.device.model == row.device &&
          (nearest == nullptr ||
           size_distance(winner.size, row.size) < size_distance(nearest->size, row.size))) {
        nearest = &winner;
      }
    }
  }
  const double each_ns =
      nearest == nullptr
          ? element_ns
          : std::max((nearest->default_time_ns.value_or(nearest->time_ns) - launch_ns) /
                         elements(nearest->size),
                     element_ns);
  return launch_ns + (each_ns * elements(row.size));
}

Want want_for(const KernelSpec& spec, const DeviceModel& model, const std::string& task) {
  return {{.kernels = {spec.name},
           .options = {.yields = true},
           .gpus = {std::string{all_gpus}},
           .on_demand = model},
          fmt::format("{} {} {} {} {} {}", spec.name, spec.code_hash, contract_hash(spec.contract),
                      model.name, model.sm_count, task)};
}

/// A row has one example for a range of sizes. It may lie beyond what the plugin declares, or not
/// fit in memory, while others in the range do.
void add_range(std::vector<Want>& wants, const KernelInfo& kernel, const Demand& row) {
  const KernelSpec& spec = kernel.spec;
  const auto add = [&](Size size, const char* role, const std::string& instead_of) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      size[axis] = std::min(std::max(size[axis], spec.range.min[axis]), spec.range.max[axis]);
    }
    if (!row.range.contains(size) || is_served(kernel, row.device, size) ||
        !size_problem(spec, size).empty()) {
      return std::string{};
    }
    Want& want = wants.emplace_back(want_for(spec, row.device, to_text(row.range) + role));
    want.request.sizes = {{size, spec.contract.dimensions}};
    want.instead_of = instead_of;
    want.value = static_cast<double>(row.launches) * expected_ns(kernel, row);
    return want.key;
  };
  if (const std::string first = add(row.size, "", "");
      !first.empty() && wants.back().request.sizes.front().size != row.range.min) {
    add(row.range.min, " least", first);
  }
}

void add_untuned(std::vector<Want>& wants, const Store& store, const std::vector<Demand>& demand,
                 UnixTime now) {
  std::optional<KernelInfo> kernel;
  for (const Demand& row : demand) {
    if (row.state != DemandState::untuned || now - row.last_seen > remembered_for.count()) {
      continue;
    }
    if (!kernel || kernel->spec.name != row.kernel) {
      kernel = store.kernel(row.kernel).value();
    }
    add_range(wants, *kernel, row);
  }
}

void add_doubtful(std::vector<Want>& wants, const KernelInfo& kernel) {
  for (const Served& served : kernel.devices) {
    for (const CacheMode cache : {CacheMode::warm, CacheMode::cold}) {
      Want want = want_for(kernel.spec, served.target.device.model,
                           cache == CacheMode::warm ? "warm" : "cold");
      want.request.options.cache = cache;
      for (const Result& winner : served.winners) {
        if ((winner.stale || winner.disturbed) && !winner.pinned && winner.cache == cache) {
          want.request.sizes.push_back({winner.size, kernel.spec.contract.dimensions});
        }
      }
      if (!want.request.sizes.empty()) {
        wants.push_back(std::move(want));
      }
    }
  }
}

}  // namespace

std::vector<Want> find_wants(const Store& store, const std::vector<Demand>& demand, UnixTime now) {
  std::vector<Want> wants;
  add_untuned(wants, store, demand, now);
  std::ranges::stable_sort(wants, std::greater{}, &Want::value);
  for (const std::string& name : store.kernels_to_tune_again()) {
    add_doubtful(wants, store.kernel(name).value());
  }
  return wants;
}

}  // namespace gridtune
