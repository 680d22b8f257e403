// A backup is one file: a snapshot of the database, with a further table for the plugins' copies.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "store.hpp"

namespace gridtune {

/// By the name of a copy; nothing if that file is gone.
using ReadCopy = std::function<std::optional<std::string>(const std::string& name)>;
using WriteCopy = std::function<void(const std::string& name, const std::string& bytes)>;

/// Any thread may call it, while a store has `database` open. `path` must not exist.
void write_backup(const std::string& database, const std::string& path, const ReadCopy& read_copy);

/// Checks the backup at `path`, and moves the copies out of it, which leaves a plain database.
/// One that is plain already is accepted too.
void unpack_backup(const std::string& path, const WriteCopy& write_copy);

}  // namespace gridtune
