#include "client/cli/commands/output.hpp"

#include "client/cli/text/phrases.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {

GRIDTUNE_JSON_STRUCT(Version, version, protocol);
GRIDTUNE_JSON_STRUCT(PluginList, plugins);
GRIDTUNE_JSON_STRUCT(KernelList, kernels, demand);
GRIDTUNE_JSON_STRUCT(JobList, jobs);
GRIDTUNE_JSON_STRUCT(Cancelled, job);
GRIDTUNE_JSON_STRUCT(CheckReport, job, device, checks, notes, passed);
GRIDTUNE_JSON_STRUCT(CaptureAdvice, advice);
GRIDTUNE_JSON_STRUCT(History, history);
GRIDTUNE_JSON_STRUCT(Written, path, bytes);
GRIDTUNE_JSON_STRUCT(FleetReport, folder, tasks, submitted, array_job, merge_job, task_script,
                     merge_script);
GRIDTUNE_JSON_STRUCT(ScheduleList, schedules);
GRIDTUNE_JSON_STRUCT(Stopped, stopped);
GRIDTUNE_JSON_STRUCT(QueryAnswer, kernel, size, device, replayed, grid, block, shared_bytes,
                     strategy, origin, note, parameters);
GRIDTUNE_JSON_ENUM(Health, "ok", "warn", "fail");
GRIDTUNE_JSON_STRUCT(Check, name, state, detail, remedy);
GRIDTUNE_JSON_STRUCT(Checks, checks);

void to_json(Json& json, const DaemonState& value) {
  json = value.status ? Json(*value.status) : Json::object();
  json["running"] = value.status.has_value();
}

void to_json(Json& json, const SurveyReport& value) {
  json = {{"program", value.program},
          {"exit_status", value.exit_status},
          {"seconds", value.seconds},
          {"notes", value.notes},
          {"kernels", Json::array()}};
  for (const SurveyedLaunch& row : value.kernels) {
    json["kernels"].push_back({{"kernel", row.kernel},
                               {"symbol", row.symbol},
                               {"launch", row.launch},
                               {"launches", row.launches},
                               {"timed_launches", row.timed_launches},
                               {"time_ns", row.time_ns},
                               {"share", row.share},
                               {"occupancy", row.occupancy},
                               {"warnings", row.warnings},
                               {"capture", row.capture},
                               {"obstacle", row.advice ? row.advice->obstacle : row.obstacle},
                               {"advice", row.advice},
                               {"saving_ns", row.saving_ns()}});
  }
}

std::string json_text(const Output& output) {
  Json json = Json::object();
  if (output.write_json) {
    output.write_json(json);
  }
  if (!output.errors.empty()) {
    json["error"] = joined(output.errors, "\n");
  }
  // ASCII only, since JSON lets through control characters that a terminal would obey.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace gridtune::cli
