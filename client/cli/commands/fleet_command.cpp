// `gridtune fleet`: prepares a folder that all nodes see, and submits what is in it.
#include <algorithm>
#include <set>
#include <sstream>

#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/sweep_arguments.hpp"
#include "client/cli/fleet/fleet_scripts.hpp"
#include "client/cli/fleet/slurm.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "client/system/files/links.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {

struct FleetReport {
  std::string folder;
  std::vector<std::string> tasks;      ///< what each does; they are numbered from 1
  std::vector<std::size_t> submitted;  ///< their numbers
  std::optional<std::uint64_t> array_job;
  std::optional<std::uint64_t> merge_job;
  std::string task_script;
  std::string merge_script;
};

GRIDTUNE_JSON_STRUCT(FleetReport, folder, tasks, submitted, array_job, merge_job, task_script,
                     merge_script);

namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_text_bytes = 16 << 20;
/// Slurm's MaxArraySize allows this many unless a site has changed it.
constexpr std::size_t default_most_tasks = 1000;

std::vector<std::string> split_lines(const std::string& text) {
  std::istringstream stream{text};
  std::vector<std::string> lines;
  for (std::string each; std::getline(stream, each);) {
    lines.push_back(each);
  }
  return lines;
}

std::vector<std::string> lines_of(const fs::path& file) {
  return split_lines(OpenFile{file}.read(max_text_bytes));
}

std::string as_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& each : lines) {
    text += line(each);
  }
  return text;
}

/// The sweep's options as they were typed, after checking that they parse.
std::vector<std::string> sweep_flags(const Arguments& arguments) {
  static_cast<void>(sweep_request(arguments));
  std::vector<std::string> flags;
  for (const std::string& size : arguments.sizes) {
    flags.insert(flags.end(), {"--size", size});
  }
  if (arguments.budget) {
    flags.insert(flags.end(), {"--budget", *arguments.budget});
  }
  if (arguments.evaluations) {
    flags.insert(flags.end(), {"--evaluations", *arguments.evaluations});
  }
  flags.emplace_back(arguments.exhaustive ? "--exhaustive" : "");
  flags.emplace_back(arguments.cold ? "--cold" : "");
  flags.emplace_back(arguments.counters ? "--counters" : "");
  flags.emplace_back(arguments.no_rewrites ? "--no-rewrites" : "");
  std::erase(flags, "");
  return flags;
}

void check_sbatch_option(const std::string& option) {
  if (!option.starts_with('-') || printable(option) != option) {
    throw UsageError("--sbatch takes one option of sbatch, as in --sbatch=--time=30, not \"{}\"",
                     option);
  }
  const std::string name =
      option.substr(0, option.starts_with("--") ? option.find_first_of("= ") : 2);
  for (const char* own : {"--array", "-a", "--output", "-o", "--chdir", "-D", "--wait", "-W"}) {
    if (name == own) {
      throw UsageError("fleet sets sbatch's {} itself; --tasks limits the number of tasks", name);
    }
  }
}

/// A registered kernel stands for the file that its plugin was added from.
DryRunRequest dry_run_request(const Arguments& arguments) {
  if (arguments.recording) {
    return {{absolute_path(*arguments.recording)}, arguments.names, {}, true};
  }
  const Targets targets = find_targets(arguments.names);
  DryRunRequest request{targets.files, targets.kernels, typed_sizes(arguments)};
  if (!targets.files.empty() && !targets.kernels.empty()) {
    for (const PlannedKernel& kernel : ask::dry_run({targets.files, {}, request.sizes})) {
      add_once(request.kernels, kernel.name);
    }
  }
  for (const PluginInfo& plugin : ask::plugin_list()) {
    if (arguments.names.empty() ||
        std::ranges::find_first_of(plugin.kernels, targets.kernels) != plugin.kernels.end()) {
      add_once(request.files, plugin.path);
    }
  }
  if (request.files.empty()) {
    throw Error("no kernels are registered; name a plugin, or add one with `gridtune plugin add`");
  }
  return request;
}

/// A plugin is named by its file's stem, so a stem that is taken gets a number.
std::vector<std::string> input_names(const std::vector<std::string>& sources) {
  std::set<std::string> stems;
  std::vector<std::string> names;
  for (const fs::path source : sources) {
    std::string stem = source.stem();
    for (int number = 2; !stems.insert(stem).second; ++number) {
      stem = fmt::format("{}-{}", source.stem().string(), number);
    }
    names.push_back("input/" + stem + source.extension().string());
  }
  return names;
}

/// Also gives the files that are to be copied to the fleet's `inputs`.
Fleet plan_fleet(const Arguments& arguments, const fs::path& folder,
                 std::vector<std::string>& sources) {
  Fleet fleet{.folder = folder,
              .program = program_folder() / "gridtune",
              .replays = arguments.recording.has_value(),
              .sweep_flags = sweep_flags(arguments),
              .sbatch_options = arguments.sbatch};
  if (fleet.replays && !fleet.sweep_flags.empty()) {
    throw UsageError("--replay takes no {}: the recording decides that", fleet.sweep_flags.front());
  }
  std::ranges::for_each(arguments.sbatch, check_sbatch_option);
  const auto count =
      arguments.tasks ? parse_number<std::size_t>(*arguments.tasks, "--tasks", 1) : 0;
  const DryRunRequest request = dry_run_request(arguments);
  const std::vector<PlannedKernel> kernels = ask::dry_run(request);
  fleet.tasks =
      split_work(kernels, count != 0 ? count : std::min(kernels.size(), default_most_tasks));
  sources = request.files;
  fleet.inputs = input_names(sources);
  return fleet;
}

/// What `fill_folder` is about to create.
std::vector<std::string> new_paths(const fs::path& folder) {
  if (std::error_code absent; !fs::exists(folder, absent)) {
    return {follow_links(folder)};
  }
  std::vector<std::string> paths;
  for (const char* name :
       {"input", "shards", "logs", "settings.toml", "task.sh", "merge.sh", "tasks"}) {
    paths.push_back(folder / name);
  }
  return paths;
}

/// Plugins are copied so that every task, and a rerun, has the same build. Only the user may read
/// the copies: an original may be protected by its folder, and a package holds many files.
void fill_folder(const Fleet& fleet, const std::vector<std::string>& sources,
                 const Arguments& arguments, const FleetReport& report) {
  const fs::path folder = fleet.folder;
  const RemovalGuard unless_complete{new_paths(folder)};
  create_folder(folder);
  for (const char* inner : {"input", "shards", "logs"}) {
    create_folder(folder / inner);
  }
  const auto copy = [&folder, replays = fleet.replays](const std::string& source,
                                                       const std::string& name) {
    OutputFile target{folder / name, Readers::owner};
    (name.starts_with("input/") && !replays ? ask::plugin_file(source) : OpenFile{source})
        .copy_to(target.file());
    target.commit();
  };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    copy(sources[i], fleet.inputs[i]);
  }
  if (arguments.settings) {
    copy(absolute_path(*arguments.settings), "settings.toml");
  }
  write_output(folder / "task.sh", report.task_script);
  write_output(folder / "merge.sh", report.merge_script);
  write_output(folder / "tasks", as_lines(report.tasks));
  unless_complete.dismiss();
}

/// "1-3,7".
std::string array_text(const std::vector<std::size_t>& numbers) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) {
      ++last;
    }
    runs.push_back(first == last ? std::to_string(numbers[first])
                                 : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return joined(runs, ",");
}

/// Returns false if it waited, and the merge failed.
bool submit(FleetReport& report, bool wait) {
  const std::string place = "--chdir=" + report.folder;
  std::vector<std::string> merging{place};
  if (!report.submitted.empty()) {
    report.array_job =
        sbatch({place, "--array=" + array_text(report.submitted), report.folder + "/task.sh"}).job;
    merging.push_back(fmt::format("--dependency=afterany:{}", *report.array_job));
  }
  if (wait) {
    merging.emplace_back("--wait");
  }
  merging.push_back(report.folder + "/merge.sh");
  try {
    const Submission merge = sbatch(merging);
    report.merge_job = merge.job;
    return merge.succeeded;
  } catch (const Error&) {
    if (report.array_job) {
      scancel(*report.array_job);
    }
    throw;
  }
}

Output submitted(const FleetReport& report, bool waited, bool succeeded) {
  const std::string log = report.folder + "/logs/merge.log";
  std::string text =
      line(report.array_job ? fmt::format("Submitted {} as job {}, and their merge as job {}.",
                                          counted(report.submitted.size(), "task"),
                                          *report.array_job, report.merge_job.value())
                            : fmt::format("No task has failed. Submitted the merge as job {}.",
                                          report.merge_job.value()));
  if (!waited) {
    text +=
        line(fmt::format("It writes results.json.gz and table in {}, and names failed tasks in "
                         "logs/merge.log.",
                         report.folder));
  } else if (fs::exists(log)) {
    text += as_lines(lines_of(log));
  }
  return succeeded ? output(text, report)
                   : output(text, report, {"the fleet's results are incomplete; see " + log});
}

Output rerun(const Arguments& arguments, const fs::path& folder) {
  if (!arguments.names.empty() || !sweep_flags(arguments).empty() || !arguments.sbatch.empty() ||
      arguments.tasks || arguments.recording || arguments.settings) {
    throw UsageError("--rerun takes all from the folder; to change anything, edit its task.sh");
  }
  if (std::error_code unreadable; !fs::exists(folder / "tasks", unreadable)) {
    throw Error("{} is not a folder that `gridtune fleet` made", folder.string());
  }
  FleetReport report{folder, lines_of(folder / "tasks")};
  std::string text;
  for (std::size_t task = 1; task <= report.tasks.size(); ++task) {
    if (!fs::exists(folder / "shards" / fmt::format("{}.done", task))) {
      report.submitted.push_back(task);
      text += line(fmt::format("Task {} ({}) would run again.", task, report.tasks[task - 1]));
    }
  }
  if (arguments.dry_run) {
    return output(text.empty() ? "No task has failed.\n" : text, report);
  }
  const bool succeeded = submit(report, arguments.wait);
  return submitted(report, arguments.wait, succeeded);
}

}  // namespace

Output fleet(const Arguments& arguments) {
  const fs::path folder = absolute_path(arguments.file);
  if (!arguments.dry_run) {
    require_sbatch();
  }
  if (arguments.rerun) {
    return rerun(arguments, folder);
  }
  std::error_code ignored;
  if (fs::exists(folder, ignored) &&
      !(fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored))) {
    throw Error("{} is there already; name a new folder, or add --rerun", folder.string());
  }
  std::vector<std::string> sources;
  const Fleet plan = plan_fleet(arguments, folder, sources);
  FleetReport report{
      .folder = folder, .task_script = task_script(plan), .merge_script = merge_script(plan)};
  for (const FleetTask& task : plan.tasks) {
    report.tasks.push_back(task_words(task));
    report.submitted.push_back(report.tasks.size());
  }
  if (arguments.dry_run) {
    return output(as_lines(split_lines(report.task_script + "\n# merge.sh, after all tasks:\n" +
                                       report.merge_script)),
                  report);
  }
  const std::vector<std::string> created = new_paths(folder);
  fill_folder(plan, sources, arguments, report);
  bool succeeded = false;
  try {
    succeeded = submit(report, arguments.wait);
  } catch (const std::exception&) {
    remove_paths(created);
    throw;
  }
  return submitted(report, arguments.wait, succeeded);
}

}  // namespace gridtune::cli
