#include "db/database_file.hpp"

#include <fcntl.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "client/system/file_descriptor.hpp"
#include "db/sqlite.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t application_id = 0x47524454;  // "GRDT"
constexpr const char* set_aside_ending = ".corrupt-";

/// A check reads the whole file. Past this size that would hold up every command that starts a
/// daemon, so it is done only once damage has been seen.
constexpr std::uintmax_t always_checked_bytes = 32 << 20;

/// Creates the database's file, which SQLite would let anyone read. Its journals get the same mode.
void create_private(const std::string& path) {
  if (std::error_code missing; !fs::exists(path, missing)) {
    const FileDescriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  }
}

/// Whether the disk or the quota lacks room for the file in which SQLite indexes its log.
bool lacks_room_for_wal_index(const std::string& path) {
  constexpr off_t index_bytes = 32 << 10;
  const FileDescriptor probe{
      ::open(fs::path{path}.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)};
  const int error = probe ? ::posix_fallocate(probe.get(), 0, index_bytes) : errno;
  return error == ENOSPC || error == EDQUOT;
}

void check_integrity(const sqlite::Connection& connection, const std::string& path) {
  std::error_code ignored;
  if (fs::file_size(path, ignored) > always_checked_bytes &&
      !fs::exists(sqlite::suspect_marker(path), ignored)) {
    return;
  }
  sqlite::Statement check = connection.query("PRAGMA quick_check(1)");
  if (!check.next() || check.text(0) != "ok") {
    throw sqlite::Corrupt("the database {} fails its integrity check", path);
  }
  fs::remove(sqlite::suspect_marker(path), ignored);
}

sqlite::Connection open_and_migrate(const std::string& path,
                                    std::span<const char* const> migrations) {
  create_private(path);
  if (lacks_room_for_wal_index(path)) {
    sqlite::keep_wal_index_in_memory();  // The data can then be read, and backed up.
  }
  sqlite::Connection connection{path};
  const auto version = static_cast<std::size_t>(connection.run("PRAGMA user_version"));
  if (!is_gridtune_database(connection) &&
      (version != 0 || connection.run("SELECT count(*) FROM sqlite_schema") != 0)) {
    throw Error("{} is another program's database; move it away, or set GRIDTUNE_HOME", path);
  }
  refuse_newer_database(connection, path, migrations.size());
  check_integrity(connection, path);

  // EXTRA also syncs the folder once a rollback journal is deleted. With WAL, it is FULL: each
  // commit is synced, so a power cut loses nothing that a client has heard of.
  connection.execute(on_network_file_system(path) ? "PRAGMA journal_mode = DELETE"
                                                  : "PRAGMA journal_mode = WAL");
  connection.execute("PRAGMA synchronous = EXTRA");
  if (version < migrations.size()) {
    sqlite::Transaction transaction{connection};
    for (const char* migration : migrations.subspan(version)) {
      connection.execute(migration);
    }
    connection.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                   application_id, migrations.size()));
    transaction.commit();
  }
  // Foreign keys are enforced only now, so that a migration may rebuild a table that others refer
  // to.
  connection.execute("PRAGMA foreign_keys = ON");
  return connection;
}

std::string set_aside(const std::string& path) {
  std::string aside;
  for (int number = 1; aside.empty() || fs::exists(aside) || fs::exists(aside + "-wal"); ++number) {
    aside = path + set_aside_ending + std::to_string(number);
  }
  // The main file goes last: an old journal must never meet a new database.
  for (const char* ending : {"-wal", "-shm", "-journal", ""}) {
    if (fs::exists(path + ending)) {
      fs::rename(path + ending, aside + ending);
    }
  }
  fs::remove(sqlite::suspect_marker(path));
  return aside;
}

}  // namespace

OpenDatabase open_database(const std::string& path, std::span<const char* const> migrations,
                           bool was_in_use) {
  if (was_in_use && !fs::exists(path)) {
    create_private(lost_marker(path));
    set_aside(path);
    return {open_and_migrate(path, migrations),
            fmt::format("the database {} was missing, so a new one was begun; clients keep the "
                        "last table until a plugin is added. Run `gridtune restore` on a backup; "
                        "to start afresh instead, delete {}",
                        path, lost_marker(path))};
  }
  try {
    if (std::error_code missing; was_in_use && fs::file_size(path, missing) == 0) {
      throw sqlite::Corrupt("the database {} is empty", path);
    }
    return {open_and_migrate(path, migrations), ""};
  } catch (const sqlite::Corrupt&) {
    const std::string aside = set_aside(path);
    return {
        open_and_migrate(path, migrations),
        fmt::format("the database was damaged, so it was set aside as {} and a new one begun; "
                    "clients keep the last table until a plugin is added. Run `gridtune restore` "
                    "on a backup; with none, storage.md in the manual says how to save the rest",
                    aside)};
  }
}

// WAL needs shared memory, which these file systems do not keep coherent.
bool on_network_file_system(const std::string& path) {
  constexpr std::array<std::uint32_t, 11> remote{
      0x6969,      // NFS
      0x517b,      // SMB
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB2
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00c36400,  // Ceph
      0x5346414f,  // AFS
      0x01021997,  // 9P
      0x65735546,  // FUSE: sshfs, GlusterFS and others
  };
  struct statfs info{};
  return ::statfs(path.c_str(), &info) == 0 &&
         std::ranges::count(remote, static_cast<std::uint32_t>(info.f_type)) != 0;
}

bool is_gridtune_database(const sqlite::Connection& connection) {
  return connection.run("PRAGMA application_id") == application_id;
}

void refuse_newer_database(const sqlite::Connection& connection, const std::string& path,
                           std::size_t known) {
  if (const auto version = static_cast<std::size_t>(connection.run("PRAGMA user_version"));
      version > known) {
    throw Error(
        "the database {} is from a newer gridtune (schema {}, and this one knows up to {}); "
        "upgrade gridtune, or set GRIDTUNE_HOME to another folder",
        path, version, known);
  }
}

bool has_lost_database(const std::string& path) {
  const std::string start = fs::path(path).filename().string() + set_aside_ending;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::path(path).parent_path(), unreadable)) {
    if (entry.path().filename().string().starts_with(start)) {
      return true;
    }
  }
  return fs::exists(lost_marker(path), unreadable);
}

}  // namespace gridtune
