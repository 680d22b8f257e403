#include "backup_file.hpp"

#include "schema.hpp"

namespace gridtune {

void write_backup(const std::string& database, const std::string& path, const ReadCopy& read_copy) {
  sqlite::Connection{database}.run("VACUUM INTO ?", path);
  sqlite::Connection backup{path};
  sqlite::Transaction transaction{backup};
  backup.execute("CREATE TABLE plugin_files (copy TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT");
  for (auto row = backup.query("SELECT DISTINCT copy FROM plugins"); row.next();) {
    if (const auto bytes = read_copy(row.text(0))) {
      backup.run("INSERT INTO plugin_files VALUES (?, ?)", row.text(0), sqlite::Blob{*bytes});
    }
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
  if (backup.run("SELECT count(*) FROM sqlite_schema WHERE name = 'plugin_files'") != 0) {
    for (auto row = backup.query("SELECT copy, bytes FROM plugin_files"); row.next();) {
      write_copy(row.text(0), row.blob(1));
    }
    backup.execute("DROP TABLE plugin_files");
  }
}

}  // namespace gridtune
