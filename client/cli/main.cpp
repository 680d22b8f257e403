#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "client/cli/command_line.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/error.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {
namespace {

enum ExitStatus : int { success = 0, failure = 1, wrong_usage = 2 };

bool wants_json(int argc, const char* const* argv) {
  const auto given = [&](std::string_view word) { return std::find(argv, argv + argc, word); };
  return given("--json") < std::min(given("--"), given("--help"));
}

/// Returns whether all of it was written.
bool print(const std::string& text, std::FILE* stream) {
  return std::fputs(text.c_str(), stream) >= 0 && std::fflush(stream) == 0;
}

/// Standard output may have a program's output, or a file. Null if both streams have a file.
std::FILE* summary_stream(bool after_program) {
  if (!after_program && !carries_output_file(STDOUT_FILENO)) {
    return stdout;
  }
  return carries_output_file(STDERR_FILENO) ? nullptr : stderr;
}

int run(int argc, const char* const* argv) {
  Output result;
  ExitStatus on_error = failure;
  try {
    result = run_command_line(argc, argv);
  } catch (const UsageError& error) {
    result.errors = {error.what()};
    on_error = wrong_usage;
  } catch (const std::exception& error) {
    result.errors = {error.what()};
  }
  const bool json = result.as_json.value_or(wants_json(argc, argv));
  if (std::FILE* stream = summary_stream(result.program_status && !json);
      stream != nullptr && !print(json ? json_text(result) : result.text, stream)) {
    result.errors.push_back(fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
  for (const std::string& error : result.errors) {
    print(line("gridtune: " + error), stderr);
  }
  if (result.program_status.value_or(success) != success) {
    return *result.program_status;
  }
  return result.errors.empty() ? success : on_error;
}

}  // namespace
}  // namespace gridtune::cli

int main(int argc, char** argv) { return gridtune::cli::run(argc, argv); }
