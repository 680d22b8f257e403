#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "host.hpp"

namespace gridtune {

struct Settings {
  std::string worker;  ///< an absolute path; empty for gridtune-worker beside the daemon
  std::chrono::milliseconds launch_timeout = std::chrono::seconds{10};
  std::chrono::milliseconds idle_exit = std::chrono::minutes{10};
  std::chrono::milliseconds client_timeout = std::chrono::seconds{60};
  std::optional<std::chrono::milliseconds> keep_measurements = std::chrono::days{90};
  std::optional<gid_t> admin_group;
  LogLevel log_level = LogLevel::info;
};

/// A missing file gives the defaults. An error names the file, the line and the key.
Settings load_settings(const std::string& path);

}  // namespace gridtune
