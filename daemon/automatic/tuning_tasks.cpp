#include <algorithm>

#include "client/model/text.hpp"
#include "daemon/automatic/autotuner.hpp"
#include "daemon/catalog/lookups.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {
namespace {

/// Older demand is not tuned for: its application has probably gone.
constexpr std::chrono::seconds max_demand_age = std::chrono::days{30};

/// A kernel with no winner is taken to cost one launch, and a few bytes of memory traffic for each
/// element.
constexpr double launch_ns = 2000;
constexpr double element_ns = 0.005;

/// Scales the time of the kernel's nearest winner to the size in demand.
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

TuningTask task_for(const KernelSpec& spec, const DeviceModel& model, const std::string& scope) {
  return {{.kernels = {spec.name},
           .options = {.yields = true},
           .gpus = {std::string{all_gpus}},
           .on_demand = model},
          fmt::format("{} {} {} {} {} {}", spec.name, spec.code_hash, contract_hash(spec.contract),
                      model.name, model.sm_count, scope)};
}

/// A row of demand has one example for a range of sizes. The example may lie beyond what the plugin
/// declares, or not fit in memory, so the least size of the range is its fallback.
void add_range(std::vector<TuningTask>& tasks, const KernelInfo& kernel, const Demand& row) {
  const KernelSpec& spec = kernel.spec;
  const auto add = [&](Size size, const char* role, const std::string& fallback_for) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      size[axis] = std::min(std::max(size[axis], spec.range.min[axis]), spec.range.max[axis]);
    }
    if (!row.range.contains(size) || is_served(kernel, row.device, size) ||
        !size_problem(spec, size).empty()) {
      return std::string{};
    }
    TuningTask& task = tasks.emplace_back(task_for(spec, row.device, to_text(row.range) + role));
    task.request.sizes = {{size, spec.contract.dimensions}};
    task.fallback_for = fallback_for;
    task.gpu_time_ns = static_cast<double>(row.launches) * expected_ns(kernel, row);
    return task.key;
  };
  if (const std::string first = add(row.size, "", "");
      !first.empty() && tasks.back().request.sizes.front().size != row.range.min) {
    add(row.range.min, " least", first);
  }
}

void add_untuned(std::vector<TuningTask>& tasks, const Store& store,
                 const std::vector<Demand>& demand, UnixTime now) {
  std::optional<KernelInfo> kernel;
  for (const Demand& row : demand) {
    if (row.state != DemandState::untuned || now - row.last_seen > max_demand_age.count()) {
      continue;
    }
    if (!kernel || kernel->spec.name != row.kernel) {
      kernel = store.kernel(row.kernel).value();
    }
    add_range(tasks, *kernel, row);
  }
}

void add_stale_or_disturbed(std::vector<TuningTask>& tasks, const KernelInfo& kernel) {
  for (const Served& served : kernel.devices) {
    for (const CacheMode cache : {CacheMode::warm, CacheMode::cold}) {
      TuningTask task = task_for(kernel.spec, served.target.device.model,
                                 cache == CacheMode::warm ? "warm" : "cold");
      task.request.options.cache = cache;
      for (const Result& winner : served.winners) {
        if ((winner.stale || winner.disturbed) && !winner.pinned && winner.cache == cache) {
          task.request.sizes.push_back({winner.size, kernel.spec.contract.dimensions});
        }
      }
      if (!task.request.sizes.empty()) {
        tasks.push_back(std::move(task));
      }
    }
  }
}

}  // namespace

std::vector<TuningTask> find_tuning_tasks(const Store& store, const std::vector<Demand>& demand,
                                          UnixTime now) {
  std::vector<TuningTask> tasks;
  add_untuned(tasks, store, demand, now);
  std::ranges::stable_sort(tasks, std::greater{}, &TuningTask::gpu_time_ns);
  for (const std::string& name : store.kernels_to_tune_again()) {
    add_stale_or_disturbed(tasks, store.kernel(name).value());
  }
  return tasks;
}

}  // namespace gridtune
