#include "client/cli/fleet/fleet_scripts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "client/cli/text/phrases.hpp"
#include "client/model/add_once.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

constexpr const char* preamble = R"sh(#!/bin/bash
#SBATCH --job-name=gridtune-{name}
{options}set -u
cd {folder} || exit
gridtune() {{ {program} "$@"; }}
# A database of this job's own, on this node.
GRIDTUNE_HOME=$(mktemp -d "${{TMPDIR:-/tmp}}/gridtune.XXXXXX") || exit
export GRIDTUNE_HOME
trap 'gridtune stop >/dev/null; rm -rf "$GRIDTUNE_HOME"' EXIT
)sh";

constexpr const char* task_body =
    R"sh([[ ! -e settings.toml ]] || cp settings.toml "$GRIDTUNE_HOME" || exit

task=$SLURM_ARRAY_TASK_ID
# What a task did finish is kept, even if it fails or Slurm ends it.
save() {{ gridtune export -o "shards/$task.json.gz"; }}
trap 'gridtune stop; save; exit 1' TERM
case $task in
{cases}esac
status=$?
save && ((status == 0)) && touch "shards/$task.done"
)sh";

constexpr const char* merge_body = R"sh(
status=0
shopt -s nullglob
for shard in shards/*.json.gz; do
  gridtune import "$shard" >/dev/null || rm -f "${{shard%.json.gz}}.done"
done
gridtune export -o results.json.gz || status=1
gridtune export {table_flags} || status=1

task=0
while IFS= read -r work; do
  if [[ ! -e shards/$((++task)).done ]]; then
    printf 'Task %d (%s) failed; see logs/%d.log.\n' "$task" "$work" "$task"
    status=1
  fi
done <tasks
((status == 0)) || printf 'To run only those again: gridtune fleet --rerun -o %q\n' "$PWD"
exit "$status"
)sh";

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view{"_-./:=,^"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return word;
  }
  std::string quoted = "'";
  for (const char c : word) {
    quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
  }
  return quoted + "'";
}

bool asks_for_gpus(const std::string& option) {
  return option.starts_with("--gpus") || option.starts_with("-G") ||
         (option.starts_with("--gres") && !option.starts_with("--gres-")) ||
         (option.starts_with("--tres-per") && option.find("gpu") != std::string::npos);
}

bool concerns_gpus(const std::string& option) {
  const std::string name = option.substr(0, option.find_first_of("= "));
  return asks_for_gpus(option) || name.starts_with("--gres") ||
         (name.starts_with("--") && name.find("gpu") != std::string::npos);
}

std::string opening(const Fleet& fleet, const char* name, const std::vector<std::string>& options) {
  std::string lines;
  for (const std::string& option : options) {
    lines += "#SBATCH " + option + "\n";
  }
  return fmt::format(fmt::runtime(preamble), fmt::arg("name", name), fmt::arg("options", lines),
                     fmt::arg("folder", shell_word(fleet.folder)),
                     fmt::arg("program", shell_word(fleet.program)));
}

std::string part_text(const Part& part) { return fmt::format("{}/{}", part.index + 1, part.count); }

std::string task_command(const Fleet& fleet, const FleetTask& task) {
  std::vector<std::string> words{"gridtune", fleet.replays ? "replay" : "tune"};
  words.insert(words.end(), fleet.sweep_flags.begin(), fleet.sweep_flags.end());
  if (task.part.count > 1) {
    words.insert(words.end(), {"--part", part_text(task.part)});
  }
  words.emplace_back("--");
  if (fleet.replays) {
    words.push_back(fleet.inputs.front());
  }
  std::vector<std::string> adding{"gridtune", "plugin", "add"};
  for (const PlannedKernel& kernel : task.kernels) {
    words.push_back(kernel.name);
    add_once(adding, fleet.inputs.at(kernel.file));
  }
  return (fleet.replays ? "" : shell_words(adding) + " && ") + shell_words(words);
}

}  // namespace

std::vector<FleetTask> split_work(const std::vector<PlannedKernel>& kernels, std::size_t count) {
  std::vector<FleetTask> tasks;
  if (count <= kernels.size()) {
    tasks.resize(count);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      tasks[i % count].kernels.push_back(kernels[i]);
    }
    return tasks;
  }
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const auto parts = static_cast<std::uint32_t>(std::min<std::size_t>(
        (count - tasks.size()) / (kernels.size() - i), kernels[i].most_parts));
    for (std::uint32_t index = 0; index < parts; ++index) {
      tasks.push_back({{kernels[i]}, {index, parts}});
    }
  }
  return tasks;
}

std::string task_words(const FleetTask& task) {
  std::vector<std::string> words;
  std::ranges::transform(task.kernels, std::back_inserter(words), &PlannedKernel::name);
  words.push_back(task.part.count > 1 ? "part " + part_text(task.part) : "");
  return printable(joined(words));
}

std::string task_script(const Fleet& fleet) {
  std::vector<std::string> options{fmt::format("--array=1-{}", fleet.tasks.size()),
                                   "--output=logs/%a.log"};
  if (!fleet.replays && std::ranges::none_of(fleet.sbatch_options, asks_for_gpus)) {
    options.emplace_back("--gres=gpu:1");
  }
  options.insert(options.end(), fleet.sbatch_options.begin(), fleet.sbatch_options.end());
  std::string cases;
  for (std::size_t i = 0; i < fleet.tasks.size(); ++i) {
    cases += fmt::format("  {}) {} ;;\n", i + 1, task_command(fleet, fleet.tasks[i]));
  }
  return opening(fleet, "task", options) +
         fmt::format(fmt::runtime(task_body), fmt::arg("cases", cases));
}

std::string merge_script(const Fleet& fleet) {
  std::vector<std::string> options{"--output=logs/merge.log"};
  std::ranges::remove_copy_if(fleet.sbatch_options, std::back_inserter(options), concerns_gpus);
  std::vector<std::string> flags{"--table", "-o", "table"};
  if (fleet.replays) {
    flags.insert(flags.end(),
                 {"--device", std::string{replay_prefix} + recording_name(fleet.inputs.front())});
  }
  return opening(fleet, "merge", options) +
         fmt::format(fmt::runtime(merge_body), fmt::arg("table_flags", shell_words(flags)));
}

std::string shell_words(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  std::ranges::transform(words, std::back_inserter(quoted), shell_word);
  return joined(quoted, " ");
}

}  // namespace gridtune::cli
