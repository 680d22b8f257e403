// The daemon without its sockets. All calls, and all tasks posted to the host, run on one thread,
// and none of those tasks may run once the service is gone.
#pragma once

#include <string>

#include "client/system/locations.hpp"
#include "daemon/automatic/autotuner.hpp"
#include "daemon/automatic/demand_ledger.hpp"
#include "daemon/automatic/scheduler.hpp"
#include "daemon/catalog/control.hpp"
#include "daemon/catalog/folder_watch.hpp"
#include "daemon/catalog/plugin_registry.hpp"
#include "daemon/catalog/publisher.hpp"
#include "daemon/catalog/retention.hpp"
#include "daemon/catalog/store_gate.hpp"
#include "daemon/exchange/exchange.hpp"
#include "daemon/host/background_tasks.hpp"
#include "daemon/host/memory_trimmer.hpp"
#include "daemon/jobs/job_queue.hpp"
#include "daemon/server/backups.hpp"
#include "db/store.hpp"

namespace gridtune {

struct ServiceSettings {
  bool machine_wide = false;
  std::optional<std::chrono::milliseconds> keep_measurements;
  std::uint64_t auto_memory = 0;
  std::vector<std::string> plugin_folders;
  FolderWatch::Vet vet_plugin;
};

class Service {
 public:
  /// Opens the store, publishes the table, and resumes jobs and schedules.
  Service(Host& host, const Locations& locations, const ServiceSettings& settings = {});
  void configure(const ServiceSettings& settings);

  [[nodiscard]] const Store& store() const { return store_; }
  PluginRegistry& plugins() { return plugins_; }
  BackgroundTasks& background() { return background_; }
  JobQueue& jobs() { return jobs_; }
  Scheduler& schedules() { return scheduler_; }
  Control& control() { return control_; }
  Backups& backups() { return backups_; }
  DemandLedger& demand() { return demand_; }
  Autotuner& autotuner() { return autotuner_; }
  Exchange& exchange() { return exchange_; }
  /// Calls from outside the service pass through it, unless they are `status` or `stop`.
  StoreGate& gate() { return gate_; }
  MemoryTrimmer& memory() { return memory_; }
  std::vector<Demand> list_demand() {
    return gate_.is_closed() ? demand_.list_stored() : demand_.list();
  }

  [[nodiscard]] Status status() const;

  /// Throws the store's notice, the first time. Nobody reads the log of a daemon that was started
  /// on demand, and results that vanish need an explanation.
  void report_lost_database();
  /// For a user who knows already, and is restoring.
  void forget_lost_database() { notice_reported_ = true; }

  /// Ends all work and refuses more. It has ended once the service is `idle`.
  void stop();
  [[nodiscard]] bool idle() const {
    return gate_.idle() && exchange_.idle() && jobs_.idle() && background_.idle() &&
           inventory_.idle();
  }
  [[nodiscard]] bool is_starting() const { return watch_.is_catching_up(); }
  /// Whether it will start work by itself.
  [[nodiscard]] bool has_duties() const;

 private:
  StoreGate gate_;
  Host& host_ = gate_;
  Status status_at_closing_;
  MemoryTrimmer memory_;
  Locations locations_;
  UnixTime started_;
  Store store_;
  Publisher publisher_;
  BackgroundTasks background_;
  PluginRegistry plugins_;
  GpuInventory inventory_;
  JobQueue jobs_;
  Scheduler scheduler_;
  Control control_;
  DemandLedger demand_;
  Autotuner autotuner_;
  Exchange exchange_;
  Backups backups_;
  Retention retention_;
  FolderWatch watch_;
  bool notice_reported_ = false;
};

}  // namespace gridtune
