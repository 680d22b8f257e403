#include "client/cli/commands/injected_program.hpp"

#include <unistd.h>

#include <cstring>

#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/signal_relay.hpp"
#include "client/formats/capture/survey_log.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";
constexpr const char* preloaded_library = "libgridtune-preload.so";

enum class Position : bool { first, last };

/// Adds an item to a variable's list, unless it is there already, as under another gridtune.
std::string list_with(const char* variable, const std::string& item, Position position) {
  const char* others = std::getenv(variable);
  if (others == nullptr || *others == '\0') {
    return fmt::format("{}={}", variable, item);
  }
  if (fmt::format(":{}:", others).find(':' + item + ':') != std::string::npos) {
    return fmt::format("{}={}", variable, others);
  }
  return position == Position::first ? fmt::format("{}={}:{}", variable, item, others)
                                     : fmt::format("{}={}:{}", variable, others, item);
}

}  // namespace

std::vector<std::string> serving_variables() {
  const std::string folder = injected_library().parent_path();
  if (::access(injected_library().c_str(), R_OK) != 0) {
    throw Error(
        "there is no {}: gridtune was built without the GPU parts; build it again with the CUDA "
        "toolkit installed",
        injected_library().string());
  }
  if (folder.find_first_of(":;") != std::string::npos) {
    throw Error("no library can be preloaded from {}, whose path has a colon or a semicolon",
                folder);
  }
  // A space would end an item of LD_PRELOAD.
  const bool has_space = folder.find(' ') != std::string::npos;
  std::vector<std::string> variables{
      list_with("LD_PRELOAD", (has_space ? "" : folder + '/') + preloaded_library, Position::last),
      list_with("PYTHONPATH", folder + "/python", Position::first)};
  if (has_space) {
    variables.push_back(list_with("LD_LIBRARY_PATH", folder, Position::last));
  }
  return variables;
}

void become_served(const std::vector<std::string>& words) {
  for (const std::string& variable : serving_variables()) {
    const std::size_t sign = variable.find('=');
    ::setenv(variable.substr(0, sign).c_str(), variable.substr(sign + 1).c_str(), 1);
  }
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  ::execvp(pointers.front(), pointers.data());
  throw Error("cannot run {}: {}", words.front(), std::strerror(errno));
}

void require_no_other_tool() {
  if (const char* other = std::getenv(injection_variable); other != nullptr && *other != '\0') {
    throw Error("{} names another tool already, and a program takes only one", injection_variable);
  }
}

int run_recorded(const std::vector<std::string>& words, const std::string& folder,
                 bool quiet_stdout) {
  std::vector<std::string> changes = serving_variables();
  changes.push_back(fmt::format("{}={}", injection_variable, injected_library().string()));
  changes.push_back(fmt::format("{}={}", survey_folder_variable, folder));
  ProcessSpec program{.words = words, .environment = environment_with(changes)};
  if (quiet_stdout) {
    program.redirections = {{STDOUT_FILENO, STDERR_FILENO}};
  }
  const SignalRelay signals;
  program.signal_mask = signals.before();
  return signals.wait_for(start_process(std::move(program)));
}

}  // namespace gridtune::cli
