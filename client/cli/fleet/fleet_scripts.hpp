// A sweep as a Slurm job array: how it is split, and the scripts. docs/clusters.md is the manual.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

struct FleetTask {
  std::vector<PlannedKernel> kernels;
  Part part;
};

/// At most `count` tasks: several kernels in each, or each kernel's sizes in several.
std::vector<FleetTask> split_work(const std::vector<PlannedKernel>& kernels, std::size_t count);

/// "dot, part 1/2".
std::string task_words(const FleetTask& task);

struct Fleet {
  std::string folder;
  std::string program;
  std::vector<std::string> inputs;  ///< within the folder: the plugins, or the recording
  bool replays = false;
  std::vector<std::string> sweep_flags;
  std::vector<std::string> sbatch_options;
  std::vector<FleetTask> tasks;
};

std::string task_script(const Fleet& fleet);
std::string merge_script(const Fleet& fleet);

/// Joins words into a shell command, quoting those that need it.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace gridtune::cli
