#include "client/cli/commands/program_recorder.hpp"

#include <algorithm>
#include <filesystem>

#include "client/cli/commands/capture_tuning.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/injected_program.hpp"
#include "client/formats/capture/capture.hpp"
#include "client/model/parse.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/process/memory_limit.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds usual_budget{20};
/// A process's captures may together take this many times a `--limit` that is given.
constexpr std::uint64_t disk_in_limits = 8;
constexpr std::size_t longest_file_stem = 60;

/// A capture is in the host's memory twice, before and after its launch, while it is written.
void set_limits(RecordSettings& settings, std::optional<std::uint64_t> limit,
                const std::string& folder) {
  const std::uint64_t disk = fs::space(folder).available / 2;
  settings.limit = limit ? *limit : std::min(disk / 2, memory_limit() / 8);
  settings.disk_limit =
      limit ? std::min(disk / disk_in_limits, settings.limit) * disk_in_limits : disk;
}

/// Keeps a capture under an unused name, so that no other run's capture is overwritten.
void keep(SurveyedLaunch& row, const fs::path& folder) {
  std::string stem = row.kernel.substr(0, std::min(row.kernel.find('<'), longest_file_stem));
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  fs::path path;
  int number = 0;
  do {
    path = folder / fmt::format("{}-{}.capture", stem, ++number);
  } while (!move_to_free_name(row.capture, path));
  row.capture = path;
}

void add_calls_to_captures(std::vector<SurveyedLaunch>& rows) {
  for (SurveyedLaunch& row : rows) {
    try {
      if (!row.capture.empty() && row.calls.calls().size() > 1) {
        add_calls(row.capture, row.calls);
      }
    } catch (const Error& error) {
      row.capture.clear();
      row.facts.obstacle = error.what();
    }
  }
}

}  // namespace

ProgramRecorder::ProgramRecorder(const Arguments& arguments, RecordSettings settings,
                                 std::string kept_in)
    : arguments_(arguments), settings_(std::move(settings)), kept_in_(std::move(kept_in)) {
  settings_.rewrites = !arguments.no_rewrites;
  if (arguments.budget || (settings_.proves && settings_.kernels.empty())) {
    budget_ = arguments.budget ? parse_duration(*arguments.budget) : usual_budget;
  }
  const auto limit = arguments.limit ? std::optional{parse_bytes(*arguments.limit)} : std::nullopt;
  if (arguments.tune && !arguments.device.empty()) {
    gpu_ = gpu_to_tune_on(arguments.device);
  }
  try {
    set_up(limit);
  } catch (const std::exception& error) {
    throw RecordingUnavailable("{}", error.what());
  }
}

void ProgramRecorder::set_up(std::optional<std::uint64_t> limit) {
  require_no_other_tool();
  const fs::path parent = kept_in_.empty() ? fs::temp_directory_path() : fs::path{kept_in_};
  const std::string& folder = scratch_.emplace(parent, "gridtune-record").path();
  guard_.emplace(std::vector{folder});
  if (arguments_.tune && arguments_.device.empty()) {
    gpu_ = gpu_to_tune_on({});
  }
  set_limits(settings_, limit, folder);
  // Only a worker of this user's can reach the store, and only while this command runs.
  if (arguments_.tune && kept_in_.empty() && !arguments_.system) {
    settings_.gpu = gpu_;
    held_copies_.emplace(settings_.store = fs::path{folder} / "copies");
  }
  write_settings(folder, settings_);
}

RecordedProgram ProgramRecorder::run() const {
  const std::string& folder = scratch_.value().path();
  const auto start = std::chrono::steady_clock::now();
  RecordedProgram made{
      {arguments_.names.front(), run_recorded(arguments_.names, folder, arguments_.json)}};
  SurveyReport& report = made.report;
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  const LoggedSurvey logged = read_survey(folder);
  report.kernels = merge_rows(logged.rows);
  report.notes = logged.problems;
  if (logged.processes == 0) {
    report.notes.emplace_back("no process of it started CUDA");
  }
  choose_rows(report, settings_, budget_);
  add_calls_to_captures(report.kernels);
  for (SurveyedLaunch& row : report.kernels) {
    if (!row.capture.empty() && !kept_in_.empty()) {
      keep(row, kept_in_);
    }
  }
  if (arguments_.tune) {
    made.errors = tune_rows(report.kernels, gpu_, arguments_, budget_);
  }
  for (SurveyedLaunch& row : report.kernels) {
    row.capture = kept_in_.empty() ? "" : row.capture;
  }
  return made;
}

Output after_program(std::string text, const RecordedProgram& made, const Arguments& arguments) {
  Output result = output(std::move(text), made.report, made.errors);
  result.program_status = made.report.exit_status;
  result.as_json = arguments.json;
  return result;
}

}  // namespace gridtune::cli
