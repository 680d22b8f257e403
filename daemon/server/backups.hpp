// Backing up and restoring the database and the plugins' copies, while the daemon runs.
#pragma once

#include "client/protocol/daemon_messages.hpp"
#include "daemon/automatic/scheduler.hpp"
#include "daemon/jobs/job_queue.hpp"

namespace gridtune {

class Backups {
 public:
  Backups(Host& host, Store& store, Publisher& publisher, BackgroundTasks& background,
          PluginRegistry& plugins, JobQueue& jobs, Scheduler& scheduler, Locations locations);

  /// Writes a backup to `file`, while jobs go on.
  void write(const OpenFile& file, Reply<BackupReport> reply);

  /// Finds what would be lost if the backup `newer` replaced `older`. Neither file is changed.
  void compare(const OpenFile& older, const OpenFile& newer, Reply<BackupLoss> reply);

  /// Puts the backup in the store's place, and keeps a backup of what it replaces. If the file is
  /// bad, or a job is queued or running, nothing changes.
  void restore(const OpenFile& file, Reply<BackupReport> reply);

 private:
  struct Unpacked;

  static Unpacked unpack(const OpenFile& file, const Locations& locations);
  BackupReport install(const Unpacked& unpacked);
  void require_no_jobs() const;

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  BackgroundTasks& background_;
  PluginRegistry& plugins_;
  JobQueue& jobs_;
  Scheduler& scheduler_;
  Locations locations_;
};

}  // namespace gridtune
