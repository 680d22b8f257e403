// `gridtune record` and `gridtune run`, and advice on the captures that `record` keeps.
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "client/cli/commands/capture_tuning.hpp"
#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/injected_program.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/text/advice_text.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/formats/capture/capture.hpp"
#include "client/model/error.hpp"
#include "client/model/parse.hpp"
#include "client/model/text.hpp"
#include "client/system/files/links.hpp"
#include "client/system/files/removal_guard.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/process/descriptor_store.hpp"
#include "client/system/process/memory_limit.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds usual_budget{10};
/// A process's captures may together take this many times a `--limit` that is given.
constexpr std::uint64_t disk_in_limits = 8;
constexpr std::size_t longest_file_stem = 60;

/// The folder in which captures are kept; empty if they are discarded.
std::string capture_folder(const Arguments& arguments) {
  const bool kept_anyway = !arguments.kernels.empty() && !arguments.tune;
  if (arguments.file.empty() && !kept_anyway) {
    return {};
  }
  std::string folder = absolute_path(arguments.file.empty() ? "gridtune-captures" : arguments.file);
  create_folder(folder, S_IRWXU);
  return folder;
}

/// A capture is in the host's memory twice, before and after its launch, while it is written.
void set_limits(RecordSettings& settings, const std::optional<std::string>& limit,
                const std::string& folder) {
  const std::uint64_t disk = fs::space(folder).available / 2;
  settings.limit = limit ? parse_bytes(*limit) : std::min(disk / 2, memory_limit() / 8);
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

struct Recording {
  SurveyReport report;
  std::vector<std::string> errors;
};

/// Runs the program under the recorder, and with --tune, tunes it. Only captures that are kept in
/// a folder stay in the report.
Recording record_program(const Arguments& arguments, RecordSettings settings,
                         const std::string& kept_in) {
  std::optional<std::chrono::milliseconds> budget;
  if (arguments.budget || (settings.proves && settings.kernels.empty())) {
    budget = arguments.budget ? parse_duration(*arguments.budget) : usual_budget;
  }
  const ScratchDirectory scratch{kept_in.empty() ? fs::temp_directory_path() : fs::path{kept_in},
                                 "gridtune-record"};
  const RemovalGuard guard{{scratch.path()}};
  const std::string gpu = arguments.tune ? gpu_to_tune_on(arguments.device) : "";
  set_limits(settings, arguments.limit, scratch.path());
  // Only a worker of this user's can reach the store, and only while this command runs.
  std::optional<DescriptorStore> held_copies;
  if (arguments.tune && kept_in.empty() && !arguments.system) {
    settings.gpu = gpu;
    held_copies.emplace(settings.store = fs::absolute(scratch.path()) / "copies");
  }
  write_settings(scratch.path(), settings);

  const auto start = std::chrono::steady_clock::now();
  Recording made{
      {arguments.names.front(), run_recorded(arguments.names, scratch.path(), arguments.json)}};
  SurveyReport& report = made.report;
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  const LoggedSurvey logged = read_survey(scratch.path());
  report.kernels = merge_rows(logged.rows);
  report.notes = logged.problems;
  if (logged.processes == 0) {
    report.notes.emplace_back("no process of it started CUDA");
  }
  choose_rows(report, settings, budget);
  add_calls_to_captures(report.kernels);
  for (SurveyedLaunch& row : report.kernels) {
    if (!row.capture.empty() && !kept_in.empty()) {
      keep(row, kept_in);
    }
  }
  if (arguments.tune) {
    made.errors = tune_rows(report.kernels, gpu, arguments.unproved, budget);
  }
  for (SurveyedLaunch& row : report.kernels) {
    row.capture = kept_in.empty() ? "" : row.capture;
  }
  return made;
}

/// What would make `record_program` fail before the program starts, through no fault of the flags.
std::string obstacle_to_recording(const Arguments& arguments) try {
  require_no_other_tool();
  const ScratchDirectory scratch{fs::temp_directory_path(), "gridtune-record"};
  if (arguments.tune && arguments.device.empty()) {
    gpu_to_tune_on({});
  }
  return {};
} catch (const std::exception& error) {
  return error.what();
}

Output after_program(std::string text, const Recording& made, const Arguments& arguments) {
  Output result = output(std::move(text), made.report, made.errors);
  result.program_status = made.report.exit_status;
  result.as_json = arguments.json;
  return result;
}

std::string kept_text(const SurveyReport& report) {
  std::string text;
  for (const SurveyedLaunch& row : report.kernels) {
    text += row.capture.empty() ? "" : line("Kept " + row.capture);
  }
  return text.empty() ? ""
                      : text +
                            "They hold the program's data, and only you can read them. `gridtune "
                            "tune` takes them.\n";
}

std::string stored_text(const SurveyReport& report) {
  if (std::ranges::none_of(report.kernels, [](const SurveyedLaunch& row) {
        return row.advice && row.advice->gain && !row.advice->stored_as.empty();
      })) {
    return {};
  }
  const double total_ns = report.sum_of(&SurveyedLaunch::time_ns);
  const double left_ns = total_ns - report.sum_of(&SurveyedLaunch::saving_ns);
  return line(
      fmt::format("The winners are stored. Under `gridtune run -- {}`, expect {} of GPU time ({}).",
                  report.program, time_text(left_ns), speed_up_text(total_ns / left_ns)));
}

}  // namespace

Output record(const Arguments& arguments) {
  if (arguments.names.empty()) {
    throw UsageError("record needs a program, as in `gridtune record -- ./app`");
  }
  const std::string kept_in = capture_folder(arguments);
  const Recording made =
      record_program(arguments,
                     {.captures = arguments.tune || !kept_in.empty(),
                      .kernels = arguments.kernels,
                      .proves = arguments.tune && !arguments.unproved && kept_in.empty()},
                     kept_in);
  const SurveyReport& report = made.report;
  return after_program(joined({survey_text(report), kept_text(report), advice_text(report.kernels),
                               stored_text(report)},
                              "\n"),
                       made, arguments);
}

Output run_program(const Arguments& arguments) {
  if (arguments.environment) {
    const std::vector<std::string> variables = serving_variables();
    return output_under("variables", variables, joined(variables, "\n") + '\n');
  }
  if (arguments.names.empty()) {
    throw UsageError("run needs a program, as in `gridtune run -- ./app`");
  }
  if (!arguments.tune && !arguments.summary && !arguments.json) {
    become_served(arguments.names);
  }
  if (const std::string obstacle = arguments.json ? "" : obstacle_to_recording(arguments);
      !obstacle.empty()) {
    fmt::print(stderr, "{}", line("gridtune: the program is not recorded, since " + obstacle));
    become_served(arguments.names);
  }
  Recording made =
      record_program(arguments, {.captures = arguments.tune, .proves = true, .serves = true}, "");
  // The exit status is the program's, whatever has become of the tuning.
  std::string text = arguments.summary ? served_text(made.report) : "";
  for (const std::string& error : std::exchange(made.errors, {})) {
    text += line("gridtune: " + error);
    made.report.notes.push_back(error);
  }
  return after_program(std::move(text), made, arguments);
}

Output advise(const std::vector<std::string>& captures, const std::string& gpu, bool unproved) {
  std::vector<SurveyedLaunch> rows;
  std::ranges::transform(captures, std::back_inserter(rows),
                         [](const std::string& path) { return SurveyedLaunch{.capture = path}; });
  const std::vector<std::string> errors = tune_rows(rows, gpu, unproved, std::nullopt);
  CaptureAdvice all;
  for (const SurveyedLaunch& row : rows) {
    if (row.advice) {
      all.advice.push_back(*row.advice);
    }
  }
  return output(advice_text(rows), all, errors);
}

}  // namespace gridtune::cli
