#include "client/system/locations.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace gridtune {
namespace {

/// A set-user-ID program must not let its caller choose what it reads.
std::string variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string home_folder() {
  if (std::string home = variable("HOME"); home.starts_with('/')) {
    return home;
  }
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "/nonexistent";
}

/// The XDG specification has relative values ignored.
std::string xdg_folder(const char* name, const char* under_home) {
  const std::string folder = variable(name);
  return (folder.starts_with('/') ? folder : home_folder() + under_home) + "/gridtune";
}

/// The socket is not in XDG_RUNTIME_DIR: cron jobs lack that, and would miss the daemon of a login.
Locations on_this_host(const std::string& job) {
  const std::string folder = xdg_folder("XDG_STATE_HOME", "/.local/state") + "/" + host_name() +
                             (job.empty() ? "" : "/job-" + job);
  return {folder, folder + "/socket", xdg_folder("XDG_CONFIG_HOME", "/.config") + "/settings.toml"};
}

}  // namespace

std::string slurm_job() {
  const std::string id = variable("SLURM_JOB_ID");
  return id.find_first_not_of("0123456789") == std::string::npos ? id : "";
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 && name[0] != 0 ? name.data() : "host";
}

Locations user_locations() {
  if (const std::string home = variable("GRIDTUNE_HOME"); !home.empty()) {
    std::error_code no_current_folder;
    const std::string absolute = std::filesystem::absolute(home, no_current_folder);
    const std::string folder = no_current_folder ? home : absolute;
    return {folder, folder + "/socket", folder + "/settings.toml"};
  }
  return on_this_host(slurm_job());
}

Locations system_locations() {
  return {"/var/lib/gridtune", "/run/gridtune/socket", "/etc/gridtune/settings.toml"};
}

std::vector<Locations> client_locations() {
  if (!variable("GRIDTUNE_HOME").empty()) {
    return {user_locations()};
  }
  if (!slurm_job().empty()) {
    return {user_locations(), on_this_host(""), system_locations()};
  }
  return {user_locations(), system_locations()};
}

}  // namespace gridtune
