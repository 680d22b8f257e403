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

/// Throws, leaving the file as it is, if the database is another program's or a newer release's. If
/// it `was_in_use`, an empty file is a damaged one, and a missing one has been lost.
OpenDatabase open_database(const std::string& path, std::span<const char* const> migrations,
                           bool was_in_use = false);

[[nodiscard]] bool is_gridtune_database(const sqlite::Connection& connection);

/// Throws if the database has had more than `known` migrations.
void refuse_newer_database(const sqlite::Connection& connection, const std::string& path,
                           std::size_t known);

/// Whether a damaged database still lies beside `path`, or the marker of one that was lost.
bool has_lost_database(const std::string& path);

/// Names the file that marks a missing database, until a backup is restored or the user deletes it.
inline std::string lost_marker(const std::string& path) { return path + ".lost"; }

/// On a network file system, the database has no write-ahead log, so a reader blocks a writer.
[[nodiscard]] bool on_network_file_system(const std::string& path);

/// Entry i takes the schema from version i to i + 1. A released entry never changes.
std::span<const char* const> migrations();

}  // namespace gridtune
