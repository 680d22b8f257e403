#include "client/cli/text/listings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

void add_row(TextTable& table, const SummaryRow& row, const std::string& contract) {
  const std::string plugin = row.plugin.empty() ? "-" : row.plugin;
  if (row.winners != 0) {
    table.add({row.kernel, plugin, contract, std::to_string(row.winners), to_text(row.range),
               row.best_speed_up ? speed_up_text(*row.best_speed_up) : "none",
               device_words(row.device, row.recorded_on),
               joined({unless_none(row.stale, "stale"), unless_none(row.disturbed, "disturbed")})});
  }
  if (row.suspended != 0) {
    table.add(
        {row.kernel, plugin, contract, std::to_string(row.suspended), "suspended until checked"});
  } else if (row.winners == 0) {
    table.add({row.kernel, plugin, contract, "0", "not tuned"});
  }
}

std::string state_words(const Demand& row) {
  switch (row.state) {
    case DemandState::tuned:
      return "tuned";
    case DemandState::untuned:
      return "untuned";
    case DemandState::not_registered:
      return "not registered";
    case DemandState::differs:
      break;
  }
  return "differs from the tuned kernel: " + row.mismatch;
}

}  // namespace

std::string added_text(const PluginInfo& plugin, const std::vector<PluginInfo>& before) {
  const auto old = std::ranges::find(before, plugin.name, &PluginInfo::name);
  return line(fmt::format("Added plugin {}: {}", plugin.name, joined(plugin.kernels))) +
         notes_text(plugin.notes) +
         (old == before.end() || old->path == plugin.path
              ? ""
              : line(
                    fmt::format("note: {} replaces {}, which has the same name and shares a kernel",
                                plugin.path, old->path))) +
         (plugin.suspended == 0
              ? ""
              : line(fmt::format("note: {} suspended until `gridtune check` or `gridtune tune` has "
                                 "verified them again",
                                 counted(plugin.suspended, "winner"))));
}

std::string plugins_text(const std::vector<PluginInfo>& plugins) {
  if (plugins.empty()) {
    return "No plugins. Add one with `gridtune plugin add PATH`, or `--bundled`.\n";
  }
  TextTable table{{{"plugin"}, {"kernels"}, {"added"}, {"from"}}};
  for (const PluginInfo& plugin : plugins) {
    table.add({plugin.name, joined(plugin.kernels), date_text(plugin.added), plugin.path});
  }
  return table.text();
}

std::string jobs_text(const std::vector<JobInfo>& jobs) {
  if (jobs.empty()) {
    return "No jobs.\n";
  }
  TextTable table{{{"job", Align::right},
                   {"state"},
                   {"created"},
                   {"ran for", Align::right},
                   {"schedule", Align::right},
                   {"what"},
                   {"waits because"},
                   {"error"}}};
  for (const JobInfo& job : jobs) {
    table.add({std::to_string(job.id),
               job.state == JobState::running ? fmt::format("running, {:.0f}%", 100 * job.fraction)
                                              : state_word(job.state),
               date_text(job.created), fmt::format("{:.1f} s", job.seconds),
               job.schedule ? std::to_string(*job.schedule) : "", job.title, job.waiting,
               job.error});
  }
  return table.text();
}

std::string schedules_text(const std::vector<ScheduleInfo>& schedules) {
  if (schedules.empty()) {
    return "No schedules. Add one with `gridtune schedule add --every 6h`.\n";
  }
  TextTable table{{{"schedule", Align::right}, {"when"}, {"next run"}, {"last job"}, {"tunes"}}};
  for (const ScheduleInfo& schedule : schedules) {
    const auto& last = schedule.last_job;
    table.add({std::to_string(schedule.id), timing_words(schedule), date_text(schedule.next_run),
               last ? fmt::format("{} ({})", last->id, state_word(last->state)) : "-",
               request_words(schedule.request)});
  }
  return table.text();
}

std::string status_text(const Status& status) {
  std::vector<std::string> workers;
  workers.reserve(status.workers.size());
  for (const std::int64_t pid : status.workers) {
    workers.push_back(fmt::format("pid {}", pid));
  }
  TextTable table{{{""}, {""}}};
  table.add({"daemon", fmt::format("gridtuned {}, pid {}, since {}", status.version, status.pid,
                                   date_text(status.started))});
  table.add({"holds",
             joined({counted(status.plugins, "plugin"), counted(status.kernels, "kernel"),
                     counted(status.winners, "winner"), counted(status.schedules, "schedule")})});
  table.add({"on demand", status.automatic ? "on" : "off; `gridtune auto on` turns it on"});
  table.add({"workers", workers.empty() ? "none" : joined(workers)});
  table.add({"socket", status.socket});
  table.add({"database", status.database});
  table.add({"table", status.table});
  table.add({"log", status.log});
  return table.text() + (status.jobs.empty() ? "" : '\n' + jobs_text(status.jobs));
}

const char* state_word(JobState state) {
  constexpr std::array words{"queued", "running", "done", "failed", "cancelled"};
  return words.at(static_cast<std::size_t>(state));
}

std::string request_words(const TuneRequest& request) {
  std::vector<std::string> words{request.kernels.empty() ? "every kernel"
                                                         : joined(request.kernels, " ")};
  for (const TypedSize& size : request.sizes) {
    words.push_back("--size " + to_text(size.size));
  }
  words.emplace_back(request.options.exhaustive ? "--exhaustive" : "");
  words.emplace_back(request.options.cache == CacheMode::cold ? "--cold" : "");
  words.emplace_back(request.options.counters ? "--counters" : "");
  words.emplace_back(request.options.rewrites ? "" : "--no-rewrites");
  if (request.budget_ms) {
    words.push_back("--budget " + duration_text(std::chrono::milliseconds{*request.budget_ms}));
  }
  if (!request.gpus.empty()) {
    words.push_back("--device " + joined(request.gpus, ","));
  }
  return joined(words, " ");
}

std::string timing_words(const ScheduleInfo& schedule) {
  return schedule.cron.empty()
             ? "every " + duration_text(std::chrono::milliseconds{schedule.every_ms})
             : fmt::format("at \"{}\"", schedule.cron);
}

std::string date_text(UnixTime time) {
  const std::time_t seconds = time;
  std::tm local{};
  std::array<char, 32> text{};
  const bool known = ::localtime_r(&seconds, &local) != nullptr &&
                     std::strftime(text.data(), text.size(), "%F %R", &local) != 0;
  return known ? text.data() : "-";
}

const char* cause_words(Cause cause) {
  constexpr std::array words{"tuned", "pinned", "unpinned", "rolled back", "imported"};
  return words.at(static_cast<std::size_t>(cause));
}

std::string ending_words(const WinnerPeriod& period) {
  if (period.until) {
    return date_text(*period.until) + (period.failed ? ", when it failed verification" : "");
  }
  if (!period.current_code) {
    return "the kernel changed";
  }
  return period.suspended ? "suspended until it is verified again" : "now";
}

std::string history_text(const std::vector<WinnerPeriod>& history) {
  if (history.empty()) {
    return "Nothing has been served for it.\n";
  }
  TextTable table{{{"size", Align::right},
                   {"policy"},
                   {"speed-up", Align::right},
                   {"how"},
                   {"from"},
                   {"until"},
                   {"device"}}};
  for (const WinnerPeriod& period : history) {
    const Result& result = period.result;
    const auto gain = speed_up(result);
    table.add({to_text(result.size), choice_text(result), gain ? speed_up_text(*gain) : "none",
               cause_words(period.cause), date_text(period.since), ending_words(period),
               result.device});
  }
  return table.text();
}

std::string changes_text(const Changes& changes) {
  TextTable table{{{"size", Align::right}, {"now served"}, {"for"}, {"device"}}};
  for (const Result& result : changes.served) {
    table.add({to_text(result.size), joined({choice_text(result), result.pinned ? "pinned" : ""}),
               to_text(result.range), result.device});
  }
  for (const Result& result : changes.withdrawn) {
    table.add({to_text(result.size), "no winner", to_text(result.range), result.device});
  }
  const bool same = changes.served.empty() && changes.withdrawn.empty();
  return (same ? "It was so already.\n" : table.text()) + notes_text(changes.notes);
}

std::string summary_text(const std::vector<Summary>& pages) {
  if (pages.empty()) {
    return "No kernels. Add some with `gridtune plugin add PATH`, or `--bundled`.\n";
  }
  TextTable table{{{"kernel"},
                   {"plugin"},
                   {"contract"},
                   {"sizes", Align::right},
                   {"range"},
                   {"best speed-up", Align::right},
                   {"device"},
                   {"to tune again"}}};
  for (const Summary& page : pages) {
    std::vector<std::string> contracts(page.contracts.size());
    std::ranges::transform(page.contracts, contracts.begin(), contract_words);
    for (const SummaryRow& row : page.rows) {
      add_row(table, row, contracts.at(row.contract));
    }
  }
  return table.text();
}

std::string demand_text(const std::vector<Demand>& demand) {
  if (demand.empty()) {
    return {};
  }
  TextTable table{{{"kernel"},
                   {"device"},
                   {"sizes"},
                   {"such as"},
                   {"launches", Align::right},
                   {"by default", Align::right},
                   {"now"}}};
  for (const Demand& row : demand) {
    table.add({row.kernel, row.device.name, to_text(row.range), to_text(row.size),
               std::to_string(row.launches), std::to_string(row.default_launches),
               state_words(row)});
  }
  return "\nApplications ask for:\n" + table.text();
}

}  // namespace gridtune::cli
