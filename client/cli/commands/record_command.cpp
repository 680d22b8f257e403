// `gridtune record`, and advice on the captures that it keeps.
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/recorded_program.hpp"
#include "client/cli/commands/terminal.hpp"
#include "client/cli/text/advice_text.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/formats/capture/capture.hpp"
#include "client/model/error.hpp"
#include "client/model/kernel_name.hpp"
#include "client/model/text.hpp"
#include "client/system/files/links.hpp"
#include "client/system/files/removal_guard.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

/// Without --kernel, only this many kernels are tuned, each with at least this share of the GPU
/// time: each costs a sweep, and a gain in a lighter one would hardly show in the program.
constexpr std::size_t heaviest_kernels = 8;
constexpr double least_share = 0.01;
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

/// Gives each row that is to be tuned a capture or the reason that it has none, and clears the
/// rest.
void choose_rows(SurveyReport& report, const RecordSettings& settings) {
  std::map<std::string, double> shares;
  for (const SurveyedLaunch& row : report.kernels) {
    shares[row.symbol] += row.share;
  }
  std::set<std::string> kernels;
  for (SurveyedLaunch& row : report.kernels) {
    const bool is_its_heaviest = kernels.insert(row.symbol).second;
    const bool is_heavy = kernels.size() <= heaviest_kernels &&
                          (shares.at(row.symbol) >= least_share || row.time_ns == 0);
    if (!settings.captures || !(settings.kernels.empty() ? is_heavy : settings.names(row.symbol))) {
      row.capture.clear();
      row.obstacle.clear();
    } else if (row.capture.empty() && row.obstacle.empty() &&
               (is_its_heaviest || row.share >= least_share)) {
      row.obstacle = "there was no room to capture it when it ran, or the program ended first";
    }
  }
  for (const std::string& pattern : settings.kernels) {
    const RecordSettings one{.kernels = {pattern}};
    if (std::ranges::none_of(kernels, std::bind_front(&RecordSettings::names, one))) {
      report.notes.push_back(fmt::format("no kernel that ran is named {}", pattern));
    }
  }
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

Advice advice_on(const std::string& capture, const std::string& gpu, bool unproved) {
  const ProgressBar bar;
  const JobReport report = ask::advise({capture, gpu, unproved}, std::cref(bar));
  if (report.advice.empty()) {
    throw Error("{}", report_error(report));
  }
  return report.advice.front();
}

}  // namespace

Output record(const Arguments& arguments) {
  if (arguments.names.empty()) {
    throw UsageError("record needs a program, as in `gridtune record -- ./app`");
  }
  const std::uint64_t limit = parse_bytes(arguments.limit);
  const std::string kept_in = capture_folder(arguments);
  const RecordSettings settings{arguments.tune || !kept_in.empty(), arguments.kernels, limit};
  const ScratchDirectory scratch{kept_in.empty() ? fs::temp_directory_path() : fs::path{kept_in},
                                 "gridtune-record"};
  const RemovalGuard guard{{scratch.path()}};
  const std::string gpu = arguments.tune ? gpu_to_tune_on(arguments.device) : "";
  write_settings(scratch.path(), settings);

  const auto start = std::chrono::steady_clock::now();
  SurveyReport report{arguments.names.front(),
                      run_recorded(arguments.names, scratch.path(), arguments.json)};
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  const LoggedSurvey logged = read_survey(scratch.path());
  report.kernels = merge_rows(logged.rows);
  report.notes = logged.problems;
  if (logged.processes == 0) {
    report.notes.emplace_back("no process of it started CUDA");
  }
  choose_rows(report, settings);

  std::vector<std::string> errors;
  std::string kept;
  for (SurveyedLaunch& row : report.kernels) {
    if (!row.capture.empty() && row.calls.calls().size() > 1) {
      try {
        add_calls(row.capture, row.calls);
      } catch (const Error& error) {
        row.capture.clear();
        row.obstacle = error.what();
      }
    }
    if (!row.capture.empty() && !kept_in.empty()) {
      keep(row, kept_in);
      kept += line("Kept " + row.capture);
    }
  }
  for (SurveyedLaunch& row : report.kernels) {
    try {
      row.advice = arguments.tune && !row.capture.empty()
                       ? std::optional{advice_on(row.capture, gpu, arguments.unproved)}
                       : std::nullopt;
    } catch (const Error& error) {
      errors.push_back(fmt::format("no advice on {}: {}", row.kernel, error.what()));
    }
    row.capture = kept_in.empty() ? "" : row.capture;
  }
  kept += kept.empty() ? ""
                       : "They hold the program's data, and only you can read them. `gridtune "
                         "tune` takes them.\n";
  Output result = output(joined({survey_text(report), kept, advice_text(report.kernels)}, "\n"),
                         report, errors);
  result.program_status = report.exit_status;
  result.as_json = arguments.json;
  return result;
}

Output advise(const std::vector<std::string>& captures, const std::string& gpu, bool unproved) {
  CaptureAdvice all;
  std::vector<SurveyedLaunch> rows;
  std::vector<std::string> errors;
  for (const std::string& capture : captures) {
    try {
      const Advice& advice = all.advice.emplace_back(advice_on(capture, gpu, unproved));
      rows.push_back({.kernel = kernel_name(advice.kernel).unqualified(),
                      .launch = advice.present,
                      .advice = advice});
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
  return output(advice_text(rows), all, errors);
}

}  // namespace gridtune::cli
