#include "client/cli/commands/daemon_client.hpp"

#include <unistd.h>

#include <filesystem>

#include "client/cli/commands/daemon_start.hpp"
#include "client/cli/commands/plugin_paths.hpp"
#include "client/formats/manifest/package.hpp"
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

/// The machine-wide daemon cannot see who could overwrite the parts of a package.
OpenFile to_pack(const std::string& path) {
  const std::string how =
      destination().machine_wide ? unsafe_write_access(path, {{::geteuid()}}) : "";
  if (!how.empty()) {
    throw Error("the machine-wide daemon refuses {}, since other users could overwrite it: {}",
                path, how);
  }
  return file_to_read(path);
}

[[noreturn]] void cannot_read_answer(const std::exception& error) {
  throw Error("cannot read the daemon's answer ({}); `gridtune stop` ends one of another version",
              json_complaint(error));
}

void exchange(Connection& connection, const char* command, const Json& arguments,
              const std::vector<OpenFile>& files, const OnProgress& on_progress,
              const ReadResult& read) {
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
        read(message.at("result"));
        return;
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

}  // namespace

void send_request(const char* command, const Json& arguments, const std::vector<OpenFile>& files,
                  const OnProgress& on_progress, const ReadResult& read) {
  const auto attempt = [&] {
    Connection connection = connect();
    exchange(connection, command, arguments, files, on_progress, read);
  };
  try {
    attempt();
  } catch (const RequestNotRead&) {
    attempt();
  }
}

void use_system_daemon() { destination() = {client_locations().back(), true}; }

const Locations& locations() { return destination().locations; }

std::string path_to_write(const std::string& path) {
  return unless_daemon_file(path, follow_links(path));
}

void write_output_file(const std::string& path, const std::string& bytes) {
  write_output(path_to_write(path), bytes);
}

OpenFile file_to_read(const std::string& path) { return OpenFile{unless_daemon_file(path, path)}; }

std::vector<OpenFile> files_to_read(const std::vector<std::string>& paths,
                                    OpenFile (*open)(const std::string&)) {
  if (paths.size() > max_request_files) {
    throw UsageError("a command takes at most {} files", max_request_files);
  }
  std::vector<OpenFile> files;
  std::ranges::transform(paths, std::back_inserter(files), open);
  return files;
}

OpenFile plugin_file(const std::string& path) {
  return open_plugin(path, is_manifest_path(path) ? to_pack : file_to_read);
}

std::optional<Status> status_if_running() try {
  auto connection = Connection::open(locations().socket);
  if (!connection) {
    return std::nullopt;
  }
  Status status;
  exchange(*connection, "status", Json::object(), {}, {},
           [&](const Json& json) { json.get_to(status); });
  return status;
} catch (const RequestNotRead&) {
  return std::nullopt;
}

bool stop() try {
  auto connection = Connection::open(locations().socket);
  if (!connection) {
    return false;
  }
  exchange(*connection, "stop", Json::object(), {}, {}, [](const Json&) {});
  while (connection->receive()) {
  }
  return true;
} catch (const RequestNotRead&) {
  return true;
}

Status status() { return call<Status>("status"); }

PluginInfo plugin_add(const std::string& path) {
  return call<PluginInfo>("plugin_add", PathArgument{path}, {plugin_file(path)});
}

std::vector<PluginInfo> plugin_list() { return call<std::vector<PluginInfo>>("plugin_list"); }

TuneFilesReport tune_files(const AddToTuneRequest& request, const OnProgress& on_progress) {
  return call<TuneFilesReport>("tune_files", request, files_to_read(request.plugins, plugin_file),
                               on_progress);
}

JobReport advise(const AdviseRequest& request, const OnProgress& on_progress) {
  std::vector<std::string> paths;
  std::ranges::transform(request.captures, std::back_inserter(paths), &CaptureToTune::path);
  return call<JobReport>("advise", request, files_to_read(paths, plugin_file), on_progress);
}

JobReport check(const CheckRequest& request, const OnProgress& on_progress) {
  std::vector<std::string> paths = request.plugins;
  paths.insert(paths.end(), request.edited.begin(), request.edited.end());
  return call<JobReport>("check", request, files_to_read(paths, plugin_file), on_progress);
}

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

std::vector<PlannedKernel> dry_run(const DryRunRequest& request) {
  return call<std::vector<PlannedKernel>>(
      "survey", request, files_to_read(request.files, request.replay ? file_to_read : plugin_file));
}

}  // namespace gridtune::cli::ask
