// SQLite opens files by name. This layer under it (a VFS) lets it use a descriptor instead, so that
// the daemon can write a backup in a folder that only its caller may enter.
#pragma once

#include <string>

namespace gridtune::sqlite {

/// The name by which any new connection opens the regular file `descriptor`. It takes no locks,
/// keeps its journal in memory, and leaves the descriptor open.
std::string descriptor_name(int descriptor);

/// The `errno` of this thread's last failed write to such a file, or 0. Asking resets it.
int take_write_error();

/// From now on, new connections keep the index of a write-ahead log in memory and not in a file.
/// They lock other processes out of their database.
void keep_wal_index_in_memory();

}  // namespace gridtune::sqlite
