// `gridtune run`.
#include <cstdlib>
#include <utility>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/injected_program.hpp"
#include "client/cli/commands/program_recorder.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

/// A program that cannot be recorded still runs with its winners, unless its report is the output.
ProgramRecorder recorder_or_served(const Arguments& arguments) try {
  return {arguments, {.captures = arguments.tune, .proves = true, .serves = true}, ""};
} catch (const RecordingUnavailable& obstacle) {
  if (arguments.json) {
    throw;
  }
  fmt::print(stderr, "{}",
             line(fmt::format("gridtune: the program is not recorded, since {}", obstacle.what())));
  become_served(arguments.names);
}

}  // namespace

Output run_program(const Arguments& arguments) {
  if (arguments.no_rewrites) {
    ::setenv("GRIDTUNE_NO_REWRITES", "1", 1);
  }
  if (arguments.environment) {
    std::vector<std::string> variables = serving_variables();
    if (arguments.no_rewrites) {
      variables.emplace_back("GRIDTUNE_NO_REWRITES=1");
    }
    return output_under("variables", variables, joined(variables, "\n") + '\n');
  }
  if (arguments.names.empty()) {
    throw UsageError("run needs a program, as in `gridtune run -- ./app`");
  }
  if (!arguments.tune && !arguments.summary && !arguments.json) {
    become_served(arguments.names);
  }
  RecordedProgram made = recorder_or_served(arguments).run();
  // The exit status is the program's, whatever has become of the tuning.
  std::string text = arguments.summary ? served_text(made.report) : "";
  for (const std::string& error : std::exchange(made.errors, {})) {
    text += line("gridtune: " + error);
    made.report.notes.push_back(error);
  }
  return after_program(std::move(text), made, arguments);
}

}  // namespace gridtune::cli
