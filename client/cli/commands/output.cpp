#include "client/cli/commands/output.hpp"

#include "client/cli/text/phrases.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {

GRIDTUNE_JSON_STRUCT(CaptureAdvice, advice);
GRIDTUNE_JSON_STRUCT(Written, path, bytes);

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
                               {"obstacle", row.obstacle()},
                               {"advice", row.advice},
                               {"saving_ns", row.saving_ns()},
                               {"reason", row.advice ? row.advice->reason : row.facts.reason},
                               {"name", row.facts.name},
                               {"asked", row.facts.asked},
                               {"rewritten", row.facts.is_rewritten},
                               {"saved_ns", row.saved_ns()}});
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
