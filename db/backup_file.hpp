// A backup is one file: a snapshot of the database, with a further table for the plugins' copies.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gridtune {

// A plugin may be larger than SQLite's longest value, so its copy travels in pieces.
using TakePiece = std::function<void(std::string_view)>;
/// Gives each piece of the copy `name` to `take`, or none if that file is gone.
using ReadCopy = std::function<void(const std::string& name, const TakePiece& take)>;
using WriteCopy = std::function<void(const std::string& name,
                                     const std::function<void(const TakePiece&)>& read_pieces)>;

/// The first half of a backup, written to an empty file that is open to read and write. It needs no
/// other disk space. Any thread may call it, while a store has `database` open.
void write_snapshot(const std::string& database, int backup);
/// The second half, which leaves the database alone.
void add_plugin_copies(int backup, const ReadCopy& read_copy);

/// Checks the backup at `path`, and moves the copies out of it, which leaves a plain database.
/// One that is plain already is accepted too.
void unpack_backup(const std::string& path, const WriteCopy& write_copy);

/// What would be lost if one backup took the place of an older one.
struct BackupLoss {
  std::uint64_t winners = 0;  ///< that the newer one's database has never had
  std::uint64_t copies = 0;   ///< of plugins that the newer one needs and lacks
  bool everything = false;    ///< the newer one has no winners, or no kernels, unlike the older
};

/// Nothing is lost if `older` is no backup that can be read.
BackupLoss compare_backups(int older, int newer);

}  // namespace gridtune
