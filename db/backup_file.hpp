// A backup is one file: a snapshot of the database, with a further table for the plugins' copies.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune {

// A plugin may be larger than SQLite's longest value, so its copy travels in pieces.
using ChunkSink = std::function<void(std::string_view)>;
/// Gives each piece of the copy `name` to `take`, or none if that file is gone.
using ReadCopy = std::function<void(const std::string& name, const ChunkSink& take)>;
using WriteCopy = std::function<void(const std::string& name,
                                     const std::function<void(const ChunkSink&)>& read_chunks)>;

/// Copies the database to `backup`, an empty file that is open to read and write. It needs no other
/// disk space. Any thread may call it, while a store has `database` open.
void write_snapshot(const std::string& database, int backup);
/// Completes a snapshot with the plugins' copies. It does not touch the live database.
void add_plugin_copies(int backup, const ReadCopy& read_copy);

/// Checks the backup at `path`, and moves the copies out of it, which leaves a plain database.
/// One that is plain already is accepted too.
void unpack_backup(const std::string& path, const WriteCopy& write_copy);

/// Nothing is lost if `older` is no backup that can be read.
BackupLoss compare_backups(int older, int newer);

}  // namespace gridtune
