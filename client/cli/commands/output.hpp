// The result of a command, and the JSON documents that only the CLI defines.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/text/survey.hpp"
#include "client/protocol/control_messages.hpp"
#include "client/protocol/demand_messages.hpp"

namespace gridtune::cli {

struct Output {
  std::string text;  ///< printable already
  std::function<void(Json&)> write_json;
  std::vector<std::string> errors;  ///< a line each; any makes the command fail
  /// The exit status of a program that the command ran. That program has standard output, so `text`
  /// goes to stderr.
  std::optional<int> program_status;
  /// Overrides the search of argv for --json, which may be an argument of the recorded program.
  std::optional<bool> as_json;
};

template <class Document>
Output output(std::string text, Document document, std::vector<std::string> errors = {}) {
  return {std::move(text), [kept = std::move(document)](Json& json) { to_json(json, kept); },
          std::move(errors)};
}

/// One object, which has the key "error" exactly if the command failed.
std::string json_text(const Output& output);

struct Version {
  std::string version;
  std::uint32_t protocol = 0;
};

struct PluginList {
  std::vector<PluginInfo> plugins;
};

struct KernelList {
  std::vector<KernelInfo> kernels;
  std::vector<Demand> demand;
};

struct JobList {
  std::vector<JobInfo> jobs;
};

/// Wraps the job, whose own key "error" would otherwise read as the command's.
struct Cancelled {
  JobInfo job;
};

struct CheckReport {
  JobInfo job;
  std::string device;
  std::vector<CheckResult> checks;
  std::vector<std::string> notes;
  bool passed = false;
};

struct CaptureAdvice {
  std::vector<Advice> advice;
};

struct History {
  std::vector<WinnerPeriod> history;
};

struct Written {
  std::string path;
  std::uint64_t bytes = 0;
};

struct FleetReport {
  std::string folder;
  std::vector<std::string> tasks;      ///< what each does; they are numbered from 1
  std::vector<std::size_t> submitted;  ///< their numbers
  std::optional<std::uint64_t> array_job;
  std::optional<std::uint64_t> merge_job;
  std::string task_script;
  std::string merge_script;
};

struct ScheduleList {
  std::vector<ScheduleInfo> schedules;
};

struct DaemonState {
  std::optional<Status> status;  ///< none: no daemon runs
};

struct Stopped {
  bool stopped = false;
};

struct QueryAnswer {
  std::string kernel;
  Size size;
  std::optional<std::string> device;  ///< none: there is no GPU
  bool replayed = false;
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  std::string strategy;
  std::string origin;
  std::string note;  ///< why it is the default launch
  Parameters parameters;
};

enum class Health : std::uint8_t { ok, warn, fail };

struct Check {
  std::string name;
  Health state = Health::ok;
  std::string detail;
  std::string remedy;
};

struct Checks {
  std::vector<Check> checks;
};

GRIDTUNE_DECLARE_JSON(Version);
GRIDTUNE_DECLARE_JSON(PluginList);
GRIDTUNE_DECLARE_JSON(KernelList);
GRIDTUNE_DECLARE_JSON(JobList);
GRIDTUNE_DECLARE_JSON(Cancelled);
GRIDTUNE_DECLARE_JSON(CheckReport);
GRIDTUNE_DECLARE_JSON(CaptureAdvice);
GRIDTUNE_DECLARE_JSON(History);
GRIDTUNE_DECLARE_JSON(Written);
GRIDTUNE_DECLARE_JSON(FleetReport);
GRIDTUNE_DECLARE_JSON(ScheduleList);
GRIDTUNE_DECLARE_JSON(Stopped);
GRIDTUNE_DECLARE_JSON(QueryAnswer);
GRIDTUNE_DECLARE_JSON(Health);
GRIDTUNE_DECLARE_JSON(Check);
GRIDTUNE_DECLARE_JSON(Checks);
void to_json(Json& json, const DaemonState& value);
void to_json(Json& json, const SurveyReport& value);

}  // namespace gridtune::cli
