// The daemon's commands as functions. Those from `call` on start a user's daemon if none runs,
// and throw the daemon's refusal as an `Error` or a `UsageError`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/worker_messages.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/locations.hpp"

namespace gridtune::cli::ask {

using OnProgress = std::function<void(const Progress&)>;

/// Sends all later commands to the machine-wide daemon.
void use_system_daemon();
const Locations& locations();

/// Both throw if the path is one of the daemon's own files.
std::string path_to_write(const std::string& path);
void write_output_file(const std::string& path, const std::string& bytes);

/// Opens a file for reading. Throws if it is one of the daemon's own files.
OpenFile file_to_read(const std::string& path);
/// A plugin as the daemon gets it: a manifest comes with all the files that it names.
OpenFile plugin_file(const std::string& path);
std::vector<OpenFile> files_to_read(const std::vector<std::string>& paths,
                                    OpenFile (*open)(const std::string&) = file_to_read);

std::optional<Status> status_if_running();
/// Returns once the daemon has gone; false if none ran.
bool stop();

using ReadResult = std::function<void(const Json&)>;
void send_request(const char* command, const Json& arguments, const std::vector<OpenFile>& files,
                  const OnProgress& on_progress, const ReadResult& read);

/// Runs any command of docs/internals/protocol.md. `files` are those that `arguments` name.
template <class Reply>
Reply call(const char* command, const Json& arguments = Json::object(),
           const std::vector<OpenFile>& files = {}, const OnProgress& on_progress = {}) {
  Reply reply;
  send_request(command, arguments, files, on_progress,
               [&](const Json& json) { json.get_to(reply); });
  return reply;
}

Status status();
PluginInfo plugin_add(const std::string& path);
std::vector<PluginInfo> plugin_list();
TuneFilesReport tune_files(const AddToTuneRequest& request, const OnProgress& on_progress);
JobReport check(const CheckRequest& request, const OnProgress& on_progress);
JobReport advise(const AdviseRequest& request, const OnProgress& on_progress);
std::vector<KernelInfo> list();
/// Fetches every page of the summary.
std::vector<Summary> summary();
std::vector<Demand> demand();
KernelInfo kernel(const std::string& name);
Shown show(const ShowRequest& request);
std::vector<WinnerPeriod> history(const Selection& selection);
std::vector<PlannedKernel> dry_run(const DryRunRequest& request);

}  // namespace gridtune::cli::ask
