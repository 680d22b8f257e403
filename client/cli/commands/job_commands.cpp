// Commands that start, schedule, list and cancel jobs.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/sweep_arguments.hpp"
#include "client/cli/commands/terminal.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/formats/archive/archive.hpp"
#include "client/formats/cron/cron.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

Policy typed_policy(const Arguments& arguments) {
  const Size sides = parse_size(arguments.block.value()).size;
  if (elements(sides) < 1 || elements(sides) > max_block_threads) {
    throw UsageError("a block has 1 to 1024 threads, as in 256 or 32x8, not {}", *arguments.block);
  }
  const auto side = [&sides](unsigned axis) { return static_cast<std::uint32_t>(sides[axis]); };
  const Dim3 block{side(0), side(1), side(2)};
  if (!arguments.blocks_per_sm) {
    return Policy::exact(block);
  }
  const std::string& text = *arguments.blocks_per_sm;
  double cap = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, cap).ptr != end || !(cap > 0) || std::isinf(cap)) {
    throw UsageError("--blocks-per-sm must be a number above 0, such as 4 or 0.5, not \"{}\"",
                     text);
  }
  return Policy::capped(block, cap);
}

/// A file counts as a capture by its extension too, so that a damaged one gets a capture's error.
bool is_capture(const std::string& path) {
  return path.ends_with(".capture") || plugin_kind(ask::file_to_read(path)) == PluginKind::capture;
}

std::vector<std::string> errors_of(const JobReport& report) {
  const std::string error = report_error(report);
  return error.empty() ? std::vector<std::string>{} : std::vector{error};
}

/// What to say of the plugins that were added for a job.
struct AddedPlugins {
  std::string text;
  std::vector<std::string> notes;  ///< for the JSON; the text has them already

  void add(const PluginInfo& plugin, const std::vector<PluginInfo>& before = {}) {
    text += added_text(plugin, before);
    notes.insert(notes.end(), plugin.notes.begin(), plugin.notes.end());
  }
};

/// Registers the plugins' files as they are now.
AddedPlugins add_again(const std::vector<std::string>& edited) {
  AddedPlugins added;
  for (const std::string& path : edited) {
    added.text += line(path + " has changed since it was added.");
    added.add(ask::plugin_add(path));
  }
  return added;
}

Output job_output(JobReport report, const AddedPlugins& added = {}) {
  const std::string text = added.text + report_text(report);
  report.notes.insert(report.notes.begin(), added.notes.begin(), added.notes.end());
  return output(text, report, errors_of(report));
}

}  // namespace

Output tune(const Arguments& arguments) {
  TuneRequest request = sweep_request(arguments);
  request.gpus = gpus_to_tune_on(arguments.devices);
  const Targets targets = find_targets(arguments.names);
  if (const auto captures = std::ranges::count_if(targets.files, is_capture); captures != 0) {
    if (std::cmp_less(captures, targets.files.size() + targets.kernels.size()) ||
        !request.sizes.empty() || request.detach) {
      throw UsageError("captures are tuned by themselves, with no --size or --detach");
    }
    return advise(
        targets.files,
        request.gpus.empty() || request.gpus.front() == all_gpus ? "" : request.gpus.front(),
        arguments);
  }
  if (arguments.unproved) {
    throw UsageError(
        "--unproved is for captures; a plugin or a manifest declares its own contract");
  }
  request.kernels = targets.kernels;
  const bool only_files = targets.kernels.empty() && !targets.files.empty();
  AddedPlugins added = only_files ? AddedPlugins{} : add_again(edited_plugins(targets.kernels));
  const ProgressBar bar;
  if (targets.files.empty()) {
    return job_output(ask::call<JobReport>("tune", request, {}, std::cref(bar)), added);
  }
  const std::vector<PluginInfo> before = ask::plugin_list();
  const TuneFilesReport tuned = ask::tune_files({targets.files, request}, std::cref(bar));
  for (const PluginInfo& plugin : tuned.added) {
    added.add(plugin, before);
  }
  return job_output(tuned.report, added);
}

Output check(const Arguments& arguments) {
  if (arguments.names.empty()) {
    throw UsageError("check needs the path of a plugin, or a registered kernel");
  }
  const std::vector<TypedSize> sizes = typed_sizes(arguments);
  const std::string gpu = gpu_to_tune_on(arguments.device);
  const Targets targets = find_targets(arguments.names);
  if (std::ranges::any_of(targets.files, is_capture)) {
    throw UsageError("a capture has no contract to check; `gridtune tune` infers one");
  }
  CheckRequest request{targets.kernels, targets.files, sizes, gpu};
  if (!targets.kernels.empty()) {
    request.edited = edited_plugins(targets.kernels);
  }
  const ProgressBar bar;
  const JobReport report = ask::check(request, std::cref(bar));
  const auto write_json = [report](Json& json) {
    json = {{"job", report.job},
            {"device", report.device},
            {"checks", report.checks},
            {"notes", report.notes},
            {"passed", report.job.state == JobState::done}};
  };
  return {check_text(report), write_json, errors_of(report)};
}

Output pin_policy(const Arguments& arguments) {
  TuneRequest request{.kernels = {arguments.name}};
  if (arguments.size) {
    request.sizes = {parse_size(*arguments.size)};
  }
  request.options.pin = typed_policy(arguments);
  request.gpus = {gpu_to_tune_on(arguments.device)};
  const AddedPlugins added = add_again(edited_plugins(request.kernels));
  const ProgressBar bar;
  return job_output(ask::call<JobReport>("tune", request, {}, std::cref(bar)), added);
}

Output replay(const Arguments& arguments) {
  ReplayRequest request{absolute_path(arguments.file), arguments.names};
  add_search_options(arguments, request.options);
  const ProgressBar bar;
  return job_output(
      ask::call<JobReport>("replay", request, {ask::file_to_read(request.path)}, std::cref(bar)));
}

Output schedule_add(const Arguments& arguments) {
  if (arguments.every.has_value() == arguments.cron.has_value()) {
    throw UsageError("a schedule needs either --every or --cron");
  }
  ScheduleInfo wanted;
  if (arguments.cron) {
    static_cast<void>(Cron{*arguments.cron});
    wanted.cron = *arguments.cron;
  } else {
    wanted.every_ms = parse_duration(*arguments.every).count();
  }
  wanted.request = sweep_request(arguments);
  wanted.request.gpus = gpus_to_tune_on(
      arguments.devices.empty() ? std::vector{std::string{all_gpus}} : arguments.devices);
  wanted.request.kernels = arguments.names;
  const auto added = ask::call<ScheduleInfo>("schedule_add", wanted);
  std::string text = line(fmt::format("Schedule {} tunes {}, {}; next at {}.", added.id,
                                      request_words(added.request), timing_words(added),
                                      date_text(added.next_run)));
  if (!arguments.system) {
    text += keep_running_text();
  }
  return output(text, added);
}

Output schedule_list(const Arguments& /*arguments*/) {
  const auto known = ask::call<std::vector<ScheduleInfo>>("schedule_list");
  return output_under("schedules", known, schedules_text(known));
}

Output schedule_remove(const Arguments& arguments) {
  const IdArgument id{parse_number<std::int64_t>(arguments.name, "a schedule's ID", 1)};
  const auto removed = ask::call<ScheduleInfo>("schedule_remove", id);
  return output(fmt::format("Removed schedule {}.\n", removed.id), removed);
}

Output jobs(const Arguments& /*arguments*/) {
  const auto known = ask::call<std::vector<JobInfo>>("jobs");
  return output_under("jobs", known, jobs_text(known));
}

Output cancel(const Arguments& arguments) {
  const IdArgument id{parse_number<std::int64_t>(arguments.name, "a job's ID", 1)};
  const auto job = ask::call<JobInfo>("cancel", id);
  // The job is nested, since its own key "error" would otherwise read as the command's.
  return output_under("job", job,
                      line(fmt::format("Job {} ({}) is {}.", job.id, job.title,
                                       job.state == JobState::running ? "being cancelled"
                                                                      : state_word(job.state))));
}

}  // namespace gridtune::cli
