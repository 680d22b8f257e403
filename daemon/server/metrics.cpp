#include <algorithm>
#include <map>

#include "client/model/text.hpp"
#include "client/protocol/savings.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/server/metrics_server.hpp"

namespace gridtune {
namespace {

/// A metric's values, by the text of their labels.
using Samples = std::map<std::string, double>;

std::string label(std::string_view name, const std::string& value) {
  return fmt::format("{}=\"{}\"", name,
                     replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\""));
}

std::string usage_labels(const std::string& kernel, const std::string& device) {
  return label("kernel", kernel) + "," + label("device", device);
}

class Page {
 public:
  void add(std::string_view name, std::string_view help, const Samples& samples) {
    text_ += fmt::format("# HELP gridtune_{0} {1}\n# TYPE gridtune_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : samples) {
      text_ +=
          fmt::format("gridtune_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
    }
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  void add(std::string_view name, std::string_view help, Number value) {
    add(name, help, Samples{{"", static_cast<double>(value)}});
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void add_jobs(Page& page, const Status& status, JobTally tally) {
  const auto in_state = [&status](JobState state) {
    return static_cast<double>(std::ranges::count(status.jobs, state, &JobInfo::state));
  };
  const auto ended = [&tally](JobState state) { return static_cast<double>(tally.ended[state]); };
  page.add("jobs", "Jobs that have not ended.",
           Samples{{label("state", "queued"), in_state(JobState::queued)},
                   {label("state", "running"), in_state(JobState::running)}});
  page.add("jobs_ended_total", "Jobs that have ended.",
           Samples{{label("state", "done"), ended(JobState::done)},
                   {label("state", "failed"), ended(JobState::failed)},
                   {label("state", "cancelled"), ended(JobState::cancelled)}});
  page.add("job_seconds_total", "The running time of the jobs that have ended.", tally.seconds);
  page.add("yields_total", "Times that an automatic sweep has given up a GPU.", tally.yields);
}

void add_usage(Page& page, const Store& store, const std::vector<Demand>& demand) {
  Samples launches;
  Samples default_launches;
  for (const LaunchTotal& total : store.launch_totals()) {
    const std::string labels = usage_labels(total.kernel, total.device);
    launches[labels] += static_cast<double>(total.launches);
    default_launches[labels] += static_cast<double>(total.default_launches);
  }
  std::map<std::string, std::vector<Demand>> by_kernel;
  for (const Demand& row : demand) {
    by_kernel[row.kernel].push_back(row);
  }
  Samples saved;
  for (const auto& [name, rows] : by_kernel) {
    for (const Served& served : store.kernel(name).value_or(KernelInfo{}).devices) {
      if (const DeviceModel& model = served.target.device.model; !model.replayed()) {
        saved[usage_labels(name, model.name)] +=
            estimate_savings(name, served, rows).saved_ns / 1e9;
      }
    }
  }
  page.add("launches_total", "Launches that applications have reported.", launches);
  page.add("default_launches_total", "Those that were served the default.", default_launches);
  page.add("saved_seconds", "GPU time that winners have saved, estimated.", saved);
  page.add("untuned_ranges", "Ranges of sizes that are asked for and have no winner.",
           std::ranges::count(demand, DemandState::untuned, &Demand::state));
}

}  // namespace

std::string metrics_text(Service& service) {
  const Status status = service.status();
  Page page;
  page.add("build_info", "The daemon's version.", Samples{{label("version", status.version), 1}});
  page.add("start_time_seconds", "When the daemon started, since 1970.", status.started);
  page.add("plugins", "Registered plugins.", status.plugins);
  page.add("kernels", "Registered kernels.", status.kernels);
  page.add("winners", "Winners that are served.", status.winners);
  page.add("schedules", "Stored schedules.", status.schedules);
  page.add("workers", "Worker processes.", status.workers.size());
  page.add("automatic", "1 if the daemon tunes on demand.", status.automatic);
  add_jobs(page, status, service.jobs().tally());
  if (service.gate().allows(StoreAccess::reads)) {
    add_usage(page, service.store(), service.list_demand());
  }
  return page.text();
}

}  // namespace gridtune
