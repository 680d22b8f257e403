#include "backups.hpp"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>

#include "backup_file.hpp"
#include "checks.hpp"
#include "plugin_files.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

std::string scratch_stem(const Locations& locations) { return locations.folder + "/backup"; }

/// SQLite takes paths and not descriptors, and keeps files of its own beside a database.
class ScratchDatabase {
 public:
  explicit ScratchDatabase(const Locations& locations)
      : folder_(partial_name_template(scratch_stem(locations))) {
    if (::mkdtemp(folder_.data()) == nullptr) {
      throw Error("cannot write in {}: {}", locations.folder, std::strerror(errno));
    }
  }
  ~ScratchDatabase() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }
  ScratchDatabase(const ScratchDatabase&) = delete;
  ScratchDatabase& operator=(const ScratchDatabase&) = delete;

  [[nodiscard]] std::string path() const { return folder_ + "/gridtune.db"; }

 private:
  std::string folder_;
};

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

BackupReport back_up(const Locations& locations, const OpenFile& file) {
  const ScratchDatabase scratch{locations};
  std::set<std::string> copies;
  write_backup(locations.database(), scratch.path(), [&](const std::string& name) {
    auto copy = read_plugin_copy(locations.plugins(), name);
    if (copy) {
      copies.insert(name);
    }
    return copy;
  });
  const std::uint64_t bytes = OpenFile{scratch.path()}.copy_to(file);
  return report_on(file, Store{scratch.path()}, bytes,
                   [&](const std::string& name) { return copies.contains(name); });
}

/// Migrates it, and reads all that the daemon will read before it can answer a request.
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
  std::shared_ptr<const ScratchDatabase> database;
  BackupReport report;
};

Backups::Backups(Host& host, Store& store, Publisher& publisher, Errands& errands,
                 PluginRegistry& plugins, JobQueue& jobs, Scheduler& scheduler, Locations locations)
    : host_(host),
      store_(store),
      publisher_(publisher),
      errands_(errands),
      plugins_(plugins),
      jobs_(jobs),
      scheduler_(scheduler),
      locations_(std::move(locations)) {
  remove_partial_files(scratch_stem(locations_));
}

void Backups::write(const OpenFile& file, Reply<BackupReport> reply) {
  if (store_.is_new() && has_set_aside_database(locations_.database())) {
    throw Error(
        "there is nothing to back up: the database was damaged, and has been set aside in {}; run "
        "`gridtune restore` on your last backup",
        locations_.folder);
  }
  errands_.run<BackupReport>(
      [file, locations = locations_](const Cancellation&) { return back_up(locations, file); },
      [this, reply = std::move(reply)](const Answer<BackupReport>& report) {
        plugins_.release_copies();
        reply(report);
      });
  plugins_.keep_copies();
}

void Backups::restore(const OpenFile& file, Reply<BackupReport> reply) {
  require_no_jobs();
  errands_.run<Unpacked>(
      [file, locations = locations_](const Cancellation&) { return unpack(file, locations); },
      [this, reply = std::move(reply)](const Answer<Unpacked>& unpacked) {
        const auto report = Answer<BackupReport>::of([&] { return install(unpacked.get()); });
        plugins_.release_copies();
        reply(report);
      });
  plugins_.keep_copies();
}

Backups::Unpacked Backups::unpack(const OpenFile& file, const Locations& locations) {
  const auto scratch = std::make_shared<const ScratchDatabase>(locations);
  Replacement copy{scratch->path()};
  const std::uint64_t bytes = file.copy_to(copy.file());
  copy.commit();
  try {
    std::set<std::string> copies;
    unpack_backup(scratch->path(), [&](const std::string& name, const std::string& plugin) {
      if (write_plugin_copy(locations.plugins(), plugin) != name) {
        throw Error("it is damaged: a plugin in it does not match its checksum");
      }
      copies.insert(name);
    });
    Store store{scratch->path()};
    prepare_for_service(store);
    // One that the backup lacks may be here still.
    const auto has_copy = [&](const std::string& name) {
      return copies.contains(name) || read_plugin_copy(locations.plugins(), name);
    };
    return {scratch, report_on(file, store, bytes, has_copy)};
  } catch (const sqlite::Corrupt&) {
    throw Error("cannot restore {}: it is truncated or damaged, or is not a gridtune backup",
                file.path());
  } catch (const Error& error) {
    throw Error("cannot restore {}: {}", file.path(),
                replace_all(error.what(), scratch->path(), file.path()));
  }
}

BackupReport Backups::install(const Unpacked& unpacked) {
  require_no_jobs();
  BackupReport report = unpacked.report;
  // On this thread, so that no change falls between that backup and the restore.
  if (!store_.is_new()) {
    report.previous = free_name_for_previous(locations_);
    Replacement previous{report.previous, Readers::owner};
    back_up(locations_, previous.file());
    previous.commit();
  }
  store_.replace_with(unpacked.database->path());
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
