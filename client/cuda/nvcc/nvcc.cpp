#include "client/cuda/nvcc/nvcc.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "client/model/error.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/process/process.hpp"

namespace gridtune {
namespace {

constexpr std::size_t max_log_bytes = 1 << 30;
constexpr std::size_t most_messages = 5;

}  // namespace

std::string toolkit_program(const std::string& name, const std::vector<std::string>& folders) {
  const char* search = std::getenv("PATH");
  std::istringstream all{fmt::format("{}:{}:{}", GRIDTUNE_TOOLKIT_PROGRAMS,
                                     search != nullptr ? search : "", fmt::join(folders, ":"))};
  for (std::string folder; std::getline(all, folder, ':');) {
    if (std::string path = fmt::format("{}/{}", folder, name);
        folder.starts_with('/') && ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return {};
}

ProgramRun run_nvcc(std::vector<std::string> options, const std::string& folder) {
  const std::string nvcc = nvcc_path();
  if (nvcc.empty()) {
    throw Error("CUDA source needs nvcc, and there is none; add the toolkit's bin folder to PATH");
  }
  options.insert(options.begin(), nvcc);
  return run_toolkit_program(options, folder);
}

ProgramRun run_toolkit_program(const std::vector<std::string>& words, const std::string& folder) {
  const int status = wait_for_process(
      start_process({.words = words,
                     .environment = environment_with({"TMPDIR=."}),
                     .folder = folder,
                     .redirections = {{STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC},
                                      {STDERR_FILENO, STDOUT_FILENO}},
                     .closes_descriptors = true}));
  if (!WIFEXITED(status)) {
    throw Error("cannot run {}: it was killed", words.front());
  }
  return {WEXITSTATUS(status) == 0, OpenFile{folder + "/log"}.read(max_log_bytes)};
}

std::string compiler_errors(const std::string& log) {
  std::vector<std::string> messages;
  std::istringstream lines{log};
  for (std::string line; messages.size() < most_messages && std::getline(lines, line);) {
    const auto has = [&line](const char* part) { return line.find(part) != std::string::npos; };
    const bool is_quote = line.starts_with(' ');
    const bool is_count = has(" detected in ");
    if (!is_quote && !is_count && (has("error") || has("fatal"))) {
      messages.push_back(line);
    }
  }
  return messages.empty() ? log.substr(0, log.find('\n'))
                          : fmt::format("{}", fmt::join(messages, "; "));
}

}  // namespace gridtune
