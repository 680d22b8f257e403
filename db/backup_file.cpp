#include "db/backup_file.hpp"

#include <filesystem>

#include "db/database_file.hpp"
#include "db/sqlite.hpp"

namespace gridtune {
namespace {

// A database never deletes a winner, and never changes these columns.
constexpr const char* count_unknown_winners = R"sql(
SELECT count(*) FROM main.winners AS old WHERE NOT EXISTS (
  SELECT 1 FROM newer.winners AS new WHERE new.id = old.id
    AND (new.result, new.since, new.size_x, new.size_y, new.size_z)
      = (old.result, old.since, old.size_x, old.size_y, old.size_z)
    AND (SELECT name FROM newer.kernels WHERE id = new.kernel)
      = (SELECT name FROM main.kernels WHERE id = old.kernel))
)sql";

constexpr const char* count_missing_copies = R"sql(
SELECT count(DISTINCT copy) FROM newer.plugins
WHERE copy NOT IN (SELECT copy FROM newer.plugin_files)
  AND copy IN (SELECT copy FROM main.plugin_files)
)sql";

constexpr const char* is_emptier = R"sql(
SELECT EXISTS (SELECT 1 FROM main.winners) > EXISTS (SELECT 1 FROM newer.winners)
  OR EXISTS (SELECT 1 FROM main.kernels) > EXISTS (SELECT 1 FROM newer.kernels)
)sql";

bool has_plugin_files(const sqlite::Connection& backup) {
  return backup.run("SELECT count(*) FROM main.sqlite_schema WHERE name = 'plugin_files'") != 0;
}

void unpack_copies(const sqlite::Connection& backup, const WriteCopy& write_copy) {
  // A copy's pieces are consecutive rows.
  auto row = backup.query("SELECT copy, bytes FROM plugin_files ORDER BY rowid");
  for (bool more = row.next(); more;) {
    const std::string name = row.text(0);
    write_copy(name, [&](const ChunkSink& take) {
      for (; more && row.text(0) == name; more = row.next()) {
        take(row.blob(1));
      }
    });
  }
}

}  // namespace

void write_snapshot(const std::string& database, int backup) {
  const std::string name = sqlite::descriptor_name(backup);
  if (!std::filesystem::exists(database)) {
    throw Error("there is nothing to back up: the database {} has been deleted", database);
  }
  sqlite::Connection source{database};
  source.execute("PRAGMA temp_store = MEMORY");
  source.run("VACUUM INTO ?", name);
}

void add_plugin_copies(int backup, const ReadCopy& read_copy) {
  sqlite::Connection file{sqlite::descriptor_name(backup)};
  sqlite::Transaction transaction{file};
  file.execute("CREATE TABLE plugin_files (copy TEXT NOT NULL, bytes BLOB NOT NULL) STRICT");
  for (auto row = file.query("SELECT DISTINCT copy FROM plugins"); row.next();) {
    const std::string name = row.text(0);
    read_copy(name, [&](std::string_view piece) {
      file.run("INSERT INTO plugin_files VALUES (?, ?)", name, sqlite::Blob{piece});
    });
  }
  transaction.commit();
}

void unpack_backup(const std::string& path, const WriteCopy& write_copy) {
  sqlite::Connection backup{path};
  if (!is_gridtune_database(backup)) {
    throw Error("it is not a gridtune backup; `gridtune backup` writes one");
  }
  refuse_newer_database(backup, path, migrations().size());
  if (auto check = backup.query("PRAGMA integrity_check(1)");
      !check.next() || check.text(0) != "ok") {
    throw sqlite::Corrupt("the backup {} fails its integrity check", path);
  }
  if (has_plugin_files(backup)) {
    unpack_copies(backup, write_copy);
    // Without the vacuum, the restored database would be as large as its plugins.
    backup.execute(
        "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; DROP TABLE plugin_files; VACUUM");
  }
}

BackupLoss compare_backups(int older, int newer) try {
  sqlite::Connection both{sqlite::descriptor_name(older)};
  // A plain copy of a database is in WAL mode, which otherwise needs shared memory.
  both.execute("PRAGMA locking_mode = EXCLUSIVE");
  if (!is_gridtune_database(both)) {
    return {};
  }
  both.run("ATTACH ? AS newer", sqlite::descriptor_name(newer));
  const auto count = [&both](const char* sql) { return static_cast<std::uint64_t>(both.run(sql)); };
  return {count(count_unknown_winners), has_plugin_files(both) ? count(count_missing_copies) : 0,
          count(is_emptier) != 0};
} catch (const sqlite::Corrupt&) {
  return {};
}

}  // namespace gridtune
