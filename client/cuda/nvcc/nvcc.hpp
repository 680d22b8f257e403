// Finds and runs nvcc, for the CLI and the worker. This needs no toolkit to build.
#pragma once

#include <string>
#include <vector>

namespace gridtune {

/// The nvcc that gridtune was built with, or else the first in PATH. Empty if there is none.
std::string nvcc_path();

struct NvccRun {
  bool succeeded = false;
  std::string log;
};

/// Runs nvcc in `folder`, which also takes its temporary files. nvcc hands `options` to a shell.
NvccRun run_nvcc(std::vector<std::string> options, const std::string& folder);

/// The first errors of nvcc's or NVRTC's log in one line, without the source that it quotes.
std::string compiler_errors(const std::string& log);

}  // namespace gridtune
