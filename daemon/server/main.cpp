// gridtuned: takes the lock that makes it the only daemon of its folder, and serves.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "client/model/text.hpp"
#include "client/system/files/links.hpp"
#include "daemon/server/access.hpp"
#include "daemon/server/options.hpp"
#include "daemon/server/server.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

/// Tells whoever started the daemon how that went. Only the first call does anything.
void announce(FileDescriptor& ready, const std::string& line) {
  if (const FileDescriptor pipe = std::exchange(ready, FileDescriptor{})) {
    ::dprintf(pipe.get(), "%s\n", line.c_str());
  }
}

/// The one message of sd_notify(3) that a unit of Type=notify needs.
void tell_systemd() {
  const char* path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr) {
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = std::string_view{path}.copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') {
    address.sun_path[0] = '\0';
  }
  constexpr std::string_view message = "READY=1";
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ::sendto(socket.get(), message.data(), message.size(), MSG_DONTWAIT,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

void make_folder(const std::string& folder, mode_t mode) {
  if (create_folder(folder, mode)) {
    ::chmod(folder.c_str(), mode);  // whatever the umask
  }
}

/// Not open if another daemon holds the lock.
FileDescriptor take_lock(const std::string& path) {
  // Only the owner may open it, or any user could keep the daemon from starting.
  FileDescriptor lock{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
    return lock;
  }
  if (errno != EWOULDBLOCK) {
    throw Error("cannot lock {}: {}", path, std::strerror(errno));
  }
  return FileDescriptor{};
}

/// Once a process has threads, each doubling of its descriptor table stops it for milliseconds.
void grow_descriptor_table(const FileDescriptor& any) {
  constexpr int highest_usual = 1023;
  const FileDescriptor last{::fcntl(any.get(), F_DUPFD_CLOEXEC, highest_usual)};
}

int run(const DaemonOptions& options, FileDescriptor& ready) {
  // GRIDTUNE_HOME stands in for the machine-wide paths too.
  const Locations locations = options.system ? client_locations().back() : user_locations();
  const Settings settings = load_settings(locations.settings);
  const mode_t mode = options.system ? 0755 : 0700;
  make_folder(locations.folder, mode);
  make_folder(fs::path(locations.socket).parent_path(), mode);
  const AccessRules rules{options.system, settings.admin_group};
  check_own_files(locations, rules);
  // Only the owner may change the daemon's files, and anyone may read the machine-wide table.
  constexpr mode_t no_other_writers = S_IWGRP | S_IWOTH;
  ::umask(options.system ? no_other_writers : ::umask(0) | no_other_writers);

  // Declared before the lock, so that their clients read end-of-file only once it is free.
  std::vector<FileDescriptor> stoppers;
  const FileDescriptor lock = take_lock(locations.lock());
  if (!lock) {
    announce(ready, "busy");
    if (options.on_demand) {
      return 0;
    }
    throw Error("another daemon is already running in {}; `gridtune stop` ends it",
                locations.folder);
  }
  grow_descriptor_table(lock);
  set_own_modes(locations, options.system);
  // The folder that it was started in may be one that someone wants to unmount.
  fs::current_path("/");
  const Log log{locations.log(), settings.log_level, !options.on_demand};
  try {
    stoppers = serve(locations, settings, rules, log, {options.on_demand, options.ends_with}, [&] {
      announce(ready, "ready");
      tell_systemd();
    });
  } catch (const std::exception& error) {
    log.write(LogLevel::error, error.what());
    announce(ready, printable(error.what()));
    return 1;
  }
  return 0;
}

int parse_and_run(int argc, char** argv, FileDescriptor& ready) {
  DaemonOptions options;
  const auto app = daemon_command_line(options);
  try {
    app->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app->exit(error) == 0 ? 0 : 2;
  }
  if (options.ready_fd >= 0 && ::fcntl(options.ready_fd, F_GETFD) < 0) {
    throw Error("--ready-fd {} is not an open descriptor", options.ready_fd);
  }
  ready = FileDescriptor{options.ready_fd};
  return run(options, ready);
}

}  // namespace
}  // namespace gridtune

int main(int argc, char** argv) {
  // A reader that has gone, or a file past its limit, is an error to report and not a death.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // An inherited SIG_IGN would throw away how workers ended.
  std::signal(SIGCHLD, SIG_DFL);
  gridtune::FileDescriptor ready;
  try {
    return gridtune::parse_and_run(argc, argv, ready);
  } catch (const std::exception& error) {
    const std::string line = gridtune::printable(error.what());
    gridtune::announce(ready, line);
    std::fprintf(stderr, "gridtuned: %s\n", line.c_str());
    return 1;
  }
}
