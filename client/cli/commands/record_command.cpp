// `gridtune record`.
#include <sys/stat.h>

#include <algorithm>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/program_recorder.hpp"
#include "client/cli/text/advice_text.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"
#include "client/system/files/links.hpp"

namespace gridtune::cli {
namespace {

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
        return row.advice && row.advice->speed_up() > 1 && !row.advice->stored_as.empty();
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
  const ProgramRecorder recorder{
      arguments,
      {.captures = arguments.tune || !kept_in.empty(),
       .kernels = arguments.kernels,
       .proves = arguments.tune && !arguments.unproved && kept_in.empty()},
      kept_in};
  const RecordedProgram made = recorder.run();
  const SurveyReport& report = made.report;
  return after_program(joined({survey_text(report), kept_text(report), advice_text(report.kernels),
                               stored_text(report)},
                              "\n"),
                       made, arguments);
}

}  // namespace gridtune::cli
