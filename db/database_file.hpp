// Opens the database: tells ours from others', sets a damaged one aside, and migrates.
#pragma once

#include <span>
#include <string>

#include "sqlite.hpp"

namespace gridtune {

struct OpenDatabase {
  sqlite::Connection connection;
  std::string notice;  ///< if a damaged file was set aside: where to, and how to restore
};

/// Throws, leaving the file as it is, if it is another program's or a newer release's. If it
/// `was_in_use`, an empty file is a damaged one.
OpenDatabase open_database(const std::string& path, std::span<const char* const> migrations,
                           bool was_in_use = false);

[[nodiscard]] bool is_gridtune_database(const sqlite::Connection& connection);

/// Throws if it has had more than `known` migrations.
void refuse_newer_database(const sqlite::Connection& connection, const std::string& path,
                           std::size_t known);

/// Whether a damaged database still lies beside `path`.
bool has_set_aside_database(const std::string& path);

}  // namespace gridtune
