#include "client/cli/commands/daemon_client.hpp"

#include <unistd.h>

#include <filesystem>

#include "client/cli/commands/daemon_start.hpp"
#include "client/cli/commands/older_backup.hpp"
#include "client/cli/commands/plugin_paths.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/system/files/links.hpp"
#include "client/system/files/other_writers.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli::ask {
namespace {

namespace fs = std::filesystem;

/// The timeout of a request, far above any real answer. Jobs and file transfers have none.
constexpr std::chrono::seconds answer_limit{120};

/// Thrown if the daemon was shutting down, as an idle one may be at any moment.
class RequestNotRead : public Error {
 public:
  RequestNotRead() : Error("the daemon ended before it read the request; try again") {}
};

struct Destination {
  Locations locations = user_locations();
  bool machine_wide = false;
};

Destination& destination() {
  static Destination chosen;
  return chosen;
}

Connection connect() {
  if (!destination().machine_wide) {
    return connect_or_start(locations());
  }
  std::optional<Connection> connection = Connection::open(locations().socket);
  if (!connection) {
    throw Error("no machine-wide daemon listens on {}; `gridtuned --system` starts one",
                locations().socket);
  }
  return std::move(*connection);
}

/// Paths are compared too, since a link may lead to a file that the daemon has yet to create.
bool same_file(const fs::path& one, const fs::path& other) {
  std::error_code missing;
  return fs::equivalent(one, other, missing) ||
         (one.filename() == other.filename() &&
          fs::equivalent(one.parent_path(), other.parent_path(), missing));
}

/// The daemon's files are refused even for reading: it would get the descriptor, and closing any
/// descriptor of the database drops its POSIX locks.
std::string unless_daemon_file(const std::string& path, const fs::path& target) {
  const Locations& own = locations();
  const std::string name = target.filename();
  const std::string set_aside =
      name.starts_with("gridtune.db.corrupt-") ? own.folder + "/" + name : "";
  for (const std::string& file : {own.database(), own.database() + "-wal", own.database() + "-shm",
                                  own.table(), own.lock(), own.log(), own.settings, set_aside}) {
    if (same_file(target, file)) {
      throw Error("cannot use {}: it is one of the daemon's own files", path);
    }
  }
  return path;
}

std::string to_write(const std::string& path) {
  return unless_daemon_file(path, follow_links(path));
}

OpenFile to_read(const std::string& path) { return OpenFile{unless_daemon_file(path, path)}; }

/// The machine-wide daemon cannot see who could overwrite the parts of a package.
OpenFile to_pack(const std::string& path) {
  const std::string how =
      destination().machine_wide ? unsafe_write_access(path, {{::geteuid()}}) : "";
  if (!how.empty()) {
    throw Error("the machine-wide daemon refuses {}, since other users could overwrite it: {}",
                path, how);
  }
  return to_read(path);
}

std::vector<OpenFile> to_read_all(const std::vector<std::string>& paths,
                                  OpenFile (*open)(const std::string&) = to_read) {
  if (paths.size() > max_request_files) {
    throw UsageError("a command takes at most {} files", max_request_files);
  }
  std::vector<OpenFile> files;
  std::ranges::transform(paths, std::back_inserter(files), open);
  return files;
}

[[noreturn]] void cannot_read_answer(const std::exception& error) {
  throw Error("cannot read the daemon's answer ({}); `gridtune stop` ends one of another version",
              json_complaint(error));
}

template <class Reply>
Reply exchange(Connection& connection, const char* command, const Json& arguments,
               const std::vector<OpenFile>& files = {}, const OnProgress& on_progress = {}) {
  if (!on_progress && files.empty()) {
    connection.limit_waiting(answer_limit);
  }
  connection.send(
      dump({{"protocol", protocol_version}, {"command", command}, {"arguments", arguments}}) + '\n',
      files);
  try {
    while (const auto line = connection.receive()) {
      const Json message = Json::parse(*line);
      if (message.contains("error")) {
        const std::string text = message.at("error");
        if (message.value("usage", false)) {
          throw UsageError("{}", text);
        }
        throw Error("{}", text);
      }
      if (!message.contains("progress")) {
        return message.at("result").get<Reply>();
      }
      if (on_progress) {
        on_progress(message.at("progress").get<Progress>());
      }
    }
  } catch (const Json::exception& error) {
    cannot_read_answer(error);
  } catch (const FieldError& error) {
    cannot_read_answer(error);
  }
  if (connection.left_unread()) {
    throw RequestNotRead{};
  }
  throw Error("the daemon ended before it answered; see {}", locations().log());
}

template <class Reply>
Reply call(const char* command, const Json& arguments = Json::object(),
           const std::vector<OpenFile>& files = {}, const OnProgress& on_progress = {}) {
  const auto attempt = [&] {
    Connection connection = connect();
    return exchange<Reply>(connection, command, arguments, files, on_progress);
  };
  try {
    return attempt();
  } catch (const RequestNotRead&) {
    return attempt();
  }
}

/// The file at `path` changes only if the daemon succeeds.
ExportReport call_to_export(const char* command, const ExportRequest& request) {
  OutputFile output{to_write(request.path)};
  auto reply = call<ExportReport>(command, request, {output.file()});
  output.commit();
  return reply;
}

}  // namespace

void use_system_daemon() { destination() = {client_locations().back(), true}; }

const Locations& locations() { return destination().locations; }

void write_output_file(const std::string& path, const std::string& bytes) {
  write_output(to_write(path), bytes);
}

OpenFile file_to_read(const std::string& path) { return to_read(path); }

OpenFile plugin_file(const std::string& path) {
  return open_plugin(path, is_manifest_path(path) ? to_pack : to_read);
}

std::optional<Status> status_if_running() try {
  auto connection = Connection::open(locations().socket);
  if (!connection) {
    return std::nullopt;
  }
  return exchange<Status>(*connection, "status", Json::object());
} catch (const RequestNotRead&) {
  return std::nullopt;
}

bool stop() try {
  auto connection = Connection::open(locations().socket);
  if (!connection) {
    return false;
  }
  exchange<Json>(*connection, "stop", Json::object());
  while (connection->receive()) {
  }
  return true;
} catch (const RequestNotRead&) {
  return true;
}

Status status() { return call<Status>("status"); }

Probe probe(const GpuChoice& gpu) { return call<Probe>("probe", gpu); }

PluginInfo plugin_add(const std::string& path) {
  return call<PluginInfo>("plugin_add", PathArgument{path}, {plugin_file(path)});
}

std::vector<PluginInfo> plugin_list() { return call<std::vector<PluginInfo>>("plugin_list"); }

PluginInfo plugin_remove(const std::string& name) {
  return call<PluginInfo>("plugin_remove", NameArgument{name});
}

TuneFilesReport tune_files(const AddToTuneRequest& request, const OnProgress& on_progress) {
  return call<TuneFilesReport>("tune_files", request, to_read_all(request.plugins, plugin_file),
                               on_progress);
}

JobReport tune(const TuneRequest& request, const OnProgress& on_progress) {
  return call<JobReport>("tune", request, {}, on_progress);
}

JobReport replay(const ReplayRequest& request, const OnProgress& on_progress) {
  return call<JobReport>("replay", request, {to_read(request.path)}, on_progress);
}

JobReport check(const CheckRequest& request, const OnProgress& on_progress) {
  std::vector<std::string> paths = request.plugins;
  paths.insert(paths.end(), request.edited.begin(), request.edited.end());
  return call<JobReport>("check", request, to_read_all(paths, plugin_file), on_progress);
}

/// The protocol has one command for files that are run without being registered.
JobReport advise(const std::string& capture, const std::string& gpu,
                 const OnProgress& on_progress) {
  return check({.plugins = {capture}, .gpu = gpu}, on_progress);
}

std::vector<JobInfo> jobs() { return call<std::vector<JobInfo>>("jobs"); }

JobInfo cancel(std::int64_t id) { return call<JobInfo>("cancel", IdArgument{id}); }

std::vector<KernelInfo> list() {
  std::vector<KernelInfo> kernels;
  for (ListRequest request;; request.after = kernels.back().spec.name) {
    auto page = call<std::vector<KernelInfo>>("list", request);
    if (page.empty()) {
      return kernels;
    }
    std::ranges::move(page, std::back_inserter(kernels));
  }
}

std::vector<Summary> summary() {
  std::vector<Summary> pages;
  for (ListRequest request;; request.after = pages.back().rows.back().kernel) {
    auto page = call<Summary>("summary", request);
    if (page.rows.empty()) {
      return pages;
    }
    pages.push_back(std::move(page));
  }
}

std::vector<Demand> demand() { return call<std::vector<Demand>>("demand"); }

KernelInfo kernel(const std::string& name) {
  return call<KernelInfo>("kernel", NameArgument{name});
}

Shown show(const ShowRequest& request) { return call<Shown>("show", request); }

std::vector<WinnerPeriod> history(const Selection& selection) {
  return call<std::vector<WinnerPeriod>>("history", selection);
}

Changes change(const char* command, const Selection& selection) {
  return call<Changes>(command, selection);
}

ScheduleInfo schedule_add(const ScheduleInfo& schedule) {
  return call<ScheduleInfo>("schedule_add", schedule);
}

std::vector<ScheduleInfo> schedule_list() {
  return call<std::vector<ScheduleInfo>>("schedule_list");
}

ScheduleInfo schedule_remove(std::int64_t id) {
  return call<ScheduleInfo>("schedule_remove", IdArgument{id});
}

Switch automatic(bool on) { return call<Switch>("auto", Switch{on}); }

std::vector<PlannedKernel> dry_run(const DryRunRequest& request) {
  return call<std::vector<PlannedKernel>>(
      "survey", request, to_read_all(request.files, request.replay ? to_read : plugin_file));
}

ImportReport import_results(const ImportRequest& request) {
  return call<ImportReport>("import", request, to_read_all(request.paths));
}

ExportReport export_results(const ExportRequest& request) {
  return call_to_export("export", request);
}

ExportReport export_table(const ExportRequest& request) {
  return call_to_export("export_table", request);
}

BackupReport backup(const std::string& path) {
  OutputFile output{to_write(path), Readers::owner};
  auto report = call<BackupReport>("backup", PathArgument{path}, {output.file()});
  report.previous = protect_older_backup(output, [&](const OpenFile& older, const OpenFile& newer) {
    return call<BackupLoss>("compare_backups", PathArgument{path}, {older, newer});
  });
  output.commit();
  return report;
}

BackupReport restore(const std::string& path) {
  return call<BackupReport>("restore", PathArgument{path}, {to_read(path)});
}

}  // namespace gridtune::cli::ask
