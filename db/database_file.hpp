// Opens the database: tells ours from others', sets a damaged one aside, and migrates.
#pragma once

#include <span>
#include <string>

#include "db/sqlite.hpp"

namespace gridtune {

struct OpenDatabase {
  sqlite::Connection connection;
  std::string notice;  ///< if the file was damaged or missing: what was done, and how to restore
};

/// Throws, leaving the file as it is, if it is another program's or a newer release's. If it
/// `was_in_use`, an empty file is a damaged one, and a missing one has been lost.
OpenDatabase open_database(const std::string& path, std::span<const char* const> migrations,
                           bool was_in_use = false);

[[nodiscard]] bool is_gridtune_database(const sqlite::Connection& connection);

/// Throws if it has had more than `known` migrations.
void refuse_newer_database(const sqlite::Connection& connection, const std::string& path,
                           std::size_t known);

/// Whether a damaged database still lies beside `path`, or the marker of one that was lost.
bool has_lost_database(const std::string& path);

/// Left where a database went missing, until a backup is restored or the user deletes it.
inline std::string lost_marker(const std::string& path) { return path + ".lost"; }

/// If so, the database uses no write-ahead log, and a reader keeps a writer waiting.
[[nodiscard]] bool on_network_file_system(const std::string& path);

}  // namespace gridtune
