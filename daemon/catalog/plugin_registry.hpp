// Registered plugins, and the daemon's own copies of their files.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/system/files/whole_file.hpp"
#include "client/system/locations.hpp"
#include "daemon/catalog/publisher.hpp"
#include "daemon/host/background_tasks.hpp"
#include "db/store.hpp"

namespace gridtune {

/// The path of a copy, which is not deleted while anyone holds this.
using SharedCopy = std::shared_ptr<const std::string>;

/// A plugin that a job may use, though it is not registered.
struct UnregisteredPlugin {
  SharedCopy copy;
  std::vector<KernelSpec> kernels;
};

class PluginRegistry {
 public:
  using Approval = std::function<void(const std::vector<PluginInfo>&)>;

  PluginRegistry(Host& host, Store& store, Publisher& publisher, BackgroundTasks& background,
                 Locations locations);

  /// Copies the file, has a worker inspect the copy, and registers it, or else changes nothing.
  void add(const OpenFile& file, Reply<PluginInfo> reply);
  /// Registers all or none. `approve` sees the store with them in it, and may throw to undo that.
  void add_all(const std::vector<OpenFile>& files, Approval approve,
               Reply<std::vector<PluginInfo>> reply);
  /// Inspects without registering. A copy is deleted once nothing retains it.
  void inspect(const std::vector<OpenFile>& files, Reply<std::vector<UnregisteredPlugin>> reply);
  PluginInfo remove(const std::string& name);
  /// Inspects the copies of the plugins that format 1 registered. Their winners then have this
  /// release's hashes before any newer file, which may have been edited, is added.
  void upgrade();

  SharedCopy retain(const std::string& copy);
  void delete_unused_copies();
  /// Between these two, no copy is deleted. They nest.
  void keep_copies() { ++deletion_holds_; }
  void release_copies();

 private:
  struct Inspected {
    std::string path;
    std::string copy;  ///< empty for a file that stays in its place
    std::vector<KernelSpec> kernels;
  };

  /// A capture may have gigabytes of a user's data, so only one that is registered needs a copy.
  enum class Captures : bool { copied, in_place };

  static Inspected copy_and_inspect(const OpenFile& file, Captures captures,
                                    const std::string& folder, Worker& worker,
                                    const Cancellation& cancellation);
  /// `use` runs on the service's thread, while the copies are safe from deletion.
  template <class T, class Use>
  void inspect_and(const std::vector<OpenFile>& files, Captures captures, Use use, Reply<T> reply);
  void adopt_winners(const PluginInfo& plugin, const std::vector<KernelSpec>& kernels);
  std::vector<PluginInfo> enter(const std::vector<Inspected>& all, const Approval& approve);

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  BackgroundTasks& background_;
  Locations locations_;
  std::map<std::string, std::weak_ptr<const std::string>> retained_;
  int deletion_holds_ = 0;
};

}  // namespace gridtune
