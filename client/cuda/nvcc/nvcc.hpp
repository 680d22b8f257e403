// Finds and runs nvcc and ptxas, for the CLI and the worker. This needs no toolkit to build.
#pragma once

#include <string>
#include <vector>

namespace gridtune {

/// The program of the toolkit that gridtune was built with, or else the first in PATH, or in
/// `folders`. Empty if there is none.
std::string toolkit_program(const std::string& name, const std::vector<std::string>& folders = {});
inline std::string nvcc_path() { return toolkit_program("nvcc"); }

struct ProgramRun {
  bool succeeded = false;
  std::string log;
};

/// Runs the program that `words` begin with in `folder`, which also takes its temporary files.
ProgramRun run_toolkit_program(const std::vector<std::string>& words, const std::string& folder);
/// The same for nvcc, which hands `options` to a shell.
ProgramRun run_nvcc(std::vector<std::string> options, const std::string& folder);

/// The first errors of nvcc's or NVRTC's log in one line, without the source that it quotes.
std::string compiler_errors(const std::string& log);

}  // namespace gridtune
