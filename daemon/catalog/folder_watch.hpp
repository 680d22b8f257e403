// Adds the plugins in some folders, and again whenever one changes. It polls, since inotify does
// not see what another machine writes to a shared folder.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "daemon/catalog/plugin_registry.hpp"
#include "daemon/host/alarm.hpp"

namespace gridtune {

class FolderWatch {
 public:
  /// A check that throws to refuse a file. The function may be empty.
  using Vet = std::function<void(const OpenFile&)>;

  FolderWatch(Host& host, const Store& store, PluginRegistry& plugins);

  /// Files that were refused are tried again.
  void configure(std::vector<std::string> folders, Vet vet);
  void stop();
  [[nodiscard]] bool is_watching() const { return !folders_.empty(); }
  /// Whether any plugin that was in the folders at `configure` has yet to be added.
  [[nodiscard]] bool is_catching_up() const {
    return is_watching() && (first_look_ || loading_ > 0);
  }

 private:
  struct Stamp {
    UnixTime changed = 0;
    std::array<std::int64_t, 3> rest{};  // nanoseconds, inode and length

    bool operator==(const Stamp&) const = default;
  };
  struct Scan {
    std::map<std::string, Stamp> files;
    std::vector<std::string> problems;
  };

  static Scan scan(const std::vector<std::string>& folders);
  void look();
  void compare(const Scan& found);
  [[nodiscard]] bool is_registered(const std::string& path, const Stamp& stamp) const;
  void load(const std::string& path);

  Host& host_;
  const Store& store_;
  PluginRegistry& plugins_;
  std::vector<std::string> folders_;
  Vet vet_;
  Scan last_;
  std::map<std::string, Stamp> handled_;
  std::map<std::string, std::uint64_t> refused_;  // with the number of plugins at the refusal
  bool first_look_ = false;
  int loading_ = 0;
  bool looking_ = false;
  Alarm alarm_;
  Executor executor_;  // a shared folder may hang
};

}  // namespace gridtune
