// The daemon's commands as functions. Those from `status` on start a user's daemon if none runs.
// Each opens the files that it names, and throws the daemon's refusal as an `Error` or a
// `UsageError`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/protocol/control_messages.hpp"
#include "client/protocol/demand_messages.hpp"
#include "client/protocol/summary_messages.hpp"
#include "client/protocol/worker_messages.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/locations.hpp"

namespace gridtune::cli::ask {

using OnProgress = std::function<void(const Progress&)>;

/// Sends all later commands to the machine-wide daemon.
void use_system_daemon();
const Locations& locations();

/// Writes an `OutputFile`. Throws if the path is one of the daemon's own files.
void write_output_file(const std::string& path, const std::string& bytes);

/// Opens a file for reading. Throws if it is one of the daemon's own files.
OpenFile file_to_read(const std::string& path);
/// A plugin as the daemon gets it: a manifest comes with all the files that it names.
OpenFile plugin_file(const std::string& path);

std::optional<Status> status_if_running();
/// Returns once the daemon has gone; false if none ran.
bool stop();

Status status();
Probe probe(const GpuChoice& gpu);
PluginInfo plugin_add(const std::string& path);
std::vector<PluginInfo> plugin_list();
PluginInfo plugin_remove(const std::string& name);
TuneFilesReport tune_files(const AddToTuneRequest& request, const OnProgress& on_progress);
JobReport tune(const TuneRequest& request, const OnProgress& on_progress);
JobReport replay(const ReplayRequest& request, const OnProgress& on_progress);
JobReport check(const CheckRequest& request, const OnProgress& on_progress);
JobReport advise(const std::string& capture, const std::string& gpu, const OnProgress& on_progress);
std::vector<JobInfo> jobs();
JobInfo cancel(std::int64_t id);
std::vector<KernelInfo> list();
/// Fetches every page of the summary.
std::vector<Summary> summary();
std::vector<Demand> demand();
KernelInfo kernel(const std::string& name);
Shown show(const ShowRequest& request);
std::vector<WinnerPeriod> history(const Selection& selection);
/// `command` is "pin", "unpin", "rollback" or "forget".
Changes change(const char* command, const Selection& selection);
ScheduleInfo schedule_add(const ScheduleInfo& schedule);
std::vector<ScheduleInfo> schedule_list();
ScheduleInfo schedule_remove(std::int64_t id);
Switch automatic(bool on);
std::vector<PlannedKernel> dry_run(const DryRunRequest& request);
ImportReport import_results(const ImportRequest& request);
ExportReport export_results(const ExportRequest& request);
ExportReport export_table(const ExportRequest& request);
BackupReport backup(const std::string& path);
BackupReport restore(const std::string& path);

}  // namespace gridtune::cli::ask
