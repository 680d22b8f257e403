#include "daemon/server/backups.hpp"

#include <fcntl.h>

#include <filesystem>
#include <set>

#include "client/system/files/file_error.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "daemon/catalog/plugin_files.hpp"
#include "daemon/catalog/validation.hpp"
#include "db/backup_file.hpp"
#include "db/sqlite.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

/// A backup is unpacked and migrated in a folder with this stem, since SQLite keeps files of its
/// own beside a database.
constexpr const char* scratch_stem = "backup";

BackupReport report_on(const OpenFile& file, const Store& store, std::uint64_t bytes,
                       const std::function<bool(const std::string&)>& has_copy) {
  const StoreCounts counts = store.counts();
  BackupReport report{file.path(), counts.plugins, counts.kernels, counts.winners, bytes};
  for (const PluginInfo& plugin : store.plugins()) {
    const auto version =
        plugin.kernels.empty() ? std::nullopt : store.current_version(plugin.kernels.front());
    if (!version || !has_copy(version->copy)) {
      report.lacking.push_back(plugin.name);
    }
  }
  return report;
}

/// Puts the backup's own name, and the cause, into SQLite's complaint about a failed write.
void writing_to(const OpenFile& file, const std::function<void()>& write) {
  try {
    write();
  } catch (const Error&) {
    if (const int cause = sqlite::take_write_error(); cause != 0) {
      cannot("write", file.path(), cause);
    }
    throw;
  }
}

/// Writes a backup straight to the caller's file, since the disk of the daemon's folder may be
/// full.
class BackupWriter {
 public:
  /// Takes the snapshot.
  BackupWriter(const Locations& locations, const OpenFile& target)
      : plugins_(locations.plugins()),
        target_(target),
        file_(suits_sqlite(target) ? target : OpenFile::temporary(target.path())) {
    writing_to(file_, [&] { write_snapshot(locations.database(), file_.descriptor()); });
  }

  BackupReport finish() const {
    std::set<std::string> copies;
    const auto read_copy = [&](const std::string& name, const ChunkSink& take) {
      if (const auto copy = open_plugin_copy(plugins_, name)) {
        copy->read_chunks(take);
        copies.insert(name);
      }
    };
    writing_to(file_, [&] { add_plugin_copies(file_.descriptor(), read_copy); });
    if (file_.descriptor() != target_.descriptor()) {
      file_.copy_to(target_);
    }
    return report_on(target_, Store{sqlite::descriptor_name(file_.descriptor())}, file_.size(),
                     [&](const std::string& name) { return copies.contains(name); });
  }

 private:
  /// SQLite reads back what it has written, and writes at any offset.
  static bool suits_sqlite(const OpenFile& file) {
    return (::fcntl(file.descriptor(), F_GETFL) & (O_ACCMODE | O_APPEND)) == O_RDWR &&
           file.size() == 0;
  }

  std::string plugins_;
  OpenFile target_;
  OpenFile file_;
};

/// Migrates a restored store, and reads all that the daemon must read before it can answer.
void prepare_for_service(Store& store) {
  for (const std::string& name : store.known_kernels()) {
    static_cast<void>(store.kernel(name));
  }
  static_cast<void>(store.schedules());
  for (UnfinishedJob& job : store.unfinished_jobs()) {
    job.info.state = JobState::cancelled;
    store.update_job(job.info);
  }
}

std::string free_name_for_previous(const Locations& locations) {
  std::string path;
  for (int number = 1; path.empty() || fs::exists(path); ++number) {
    path = fmt::format("{}/before-restore-{}.backup", locations.folder, number);
  }
  return path;
}

}  // namespace

struct Backups::Unpacked {
  std::shared_ptr<const ScratchDirectory> folder;
  std::string database;
  BackupReport report;
};

Backups::Backups(Host& host, Store& store, Publisher& publisher, BackgroundTasks& background,
                 PluginRegistry& plugins, JobQueue& jobs, Scheduler& scheduler, Locations locations)
    : host_(host),
      store_(store),
      publisher_(publisher),
      background_(background),
      plugins_(plugins),
      jobs_(jobs),
      scheduler_(scheduler),
      locations_(std::move(locations)) {
  remove_partial_files(locations_.folder + "/" + scratch_stem);
}

void Backups::write(const OpenFile& file, Reply<BackupReport> reply) {
  if (store_.is_new() && has_lost_database(locations_.database())) {
    throw Error(
        "there is nothing to back up: the database in {} was damaged or missing; run `gridtune "
        "restore` on your last backup",
        locations_.folder);
  }
  // Where a reader blocks the writer, a snapshot on another thread would make a job's commit fail.
  std::optional<BackupWriter> begun;
  if (on_network_file_system(locations_.database())) {
    begun.emplace(locations_, file);
  }
  background_.run<BackupReport>(
      [file, begun, locations = locations_](const Cancellation&) {
        return begun ? begun->finish() : BackupWriter{locations, file}.finish();
      },
      [this, reply = std::move(reply)](const Answer<BackupReport>& report) {
        plugins_.release_copies();
        reply(report);
      });
  plugins_.keep_copies();
}

void Backups::compare(const OpenFile& older, const OpenFile& newer, Reply<BackupLoss> reply) {
  background_.run<BackupLoss>(
      [older, newer](const Cancellation&) {
        return compare_backups(older.descriptor(), newer.descriptor());
      },
      std::move(reply));
}

void Backups::restore(const OpenFile& file, Reply<BackupReport> reply) {
  require_no_jobs();
  background_.run<Unpacked>(
      [file, locations = locations_](const Cancellation&) { return unpack(file, locations); },
      [this, reply = std::move(reply)](const Answer<Unpacked>& unpacked) {
        const auto report = Answer<BackupReport>::of([&] { return install(unpacked.get()); });
        plugins_.release_copies();
        reply(report);
      });
  plugins_.keep_copies();
}

Backups::Unpacked Backups::unpack(const OpenFile& file, const Locations& locations) {
  const auto scratch =
      std::make_shared<const ScratchDirectory>(locations.folder, partial_stem(scratch_stem));
  const std::string database = scratch->path() + "/gridtune.db";
  Replacement copy{database, Readers::owner};
  const std::uint64_t bytes = file.copy_to(copy.file());
  copy.commit();
  try {
    std::set<std::string> copies;
    unpack_backup(database, [&](const std::string& name, const auto& read_chunks) {
      const auto write = [&read_chunks](const OpenFile& plugin) {
        read_chunks([&plugin](std::string_view piece) { plugin.write(piece); });
      };
      if (!restore_plugin_copy(locations.plugins(), name, write)) {
        throw Error("it is damaged: a plugin in it does not match its checksum");
      }
      copies.insert(name);
    });
    Store store{database};
    prepare_for_service(store);
    // A copy that the backup lacks may still be in the daemon's folder.
    const auto has_copy = [&](const std::string& name) {
      return copies.contains(name) || open_plugin_copy(locations.plugins(), name);
    };
    return {scratch, database, report_on(file, store, bytes, has_copy)};
  } catch (const sqlite::Corrupt&) {
    throw Error("cannot restore {}: it is truncated or damaged, or is not a gridtune backup",
                file.path());
  } catch (const Error& error) {
    throw Error("cannot restore {}: {}", file.path(),
                replace_all(error.what(), database, file.path()));
  }
}

BackupReport Backups::install(const Unpacked& unpacked) {
  require_no_jobs();
  BackupReport report = unpacked.report;
  // The old store is backed up on this thread, so that no change falls between that and the
  // restore.
  if (!store_.is_new()) {
    report.previous = free_name_for_previous(locations_);
    Replacement previous{report.previous, Readers::owner};
    BackupWriter{locations_, previous.file()}.finish();
    previous.commit();
  }
  store_.replace_with(unpacked.database);
  std::error_code left;
  fs::remove(lost_marker(locations_.database()), left);
  host_.log(LogLevel::info, "restored " + report.path);
  scheduler_.start();
  publisher_.all_changed();
  publisher_.flush();
  plugins_.upgrade();
  return report;
}

void Backups::require_no_jobs() const {
  jobs_.cancel_on_demand();
  if (!jobs_.idle()) {
    throw Error("cannot restore while job {} has not ended; wait for it, or cancel it",
                jobs_.active().front().id);
  }
}

}  // namespace gridtune
