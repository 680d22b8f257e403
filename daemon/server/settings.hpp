#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "daemon/host/host.hpp"

namespace gridtune {

struct ListenAddress {
  std::string host = "127.0.0.1";  ///< an IPv4 or IPv6 address
  std::uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

struct Settings {
  std::string worker;  ///< an absolute path; empty for gridtune-worker beside the daemon
  std::chrono::milliseconds launch_timeout = std::chrono::seconds{10};
  std::chrono::milliseconds idle_exit = std::chrono::minutes{10};
  std::chrono::milliseconds client_timeout = std::chrono::seconds{60};
  std::optional<std::chrono::milliseconds> keep_measurements = std::chrono::days{90};
  std::optional<gid_t> admin_group;
  LogLevel log_level = LogLevel::info;
  std::uint64_t auto_memory = std::uint64_t{4} << 30U;
  std::vector<std::string> plugin_folders;  ///< absolute paths
  std::optional<ListenAddress> metrics;
};

/// A missing file gives the defaults. An error names the file, the line and the key.
Settings load_settings(const std::string& path);

}  // namespace gridtune
