// The files of the daemon's folder: who may read them, and whether they are still there.
#pragma once

#include <sys/stat.h>

#include <string>

#include "client/system/locations.hpp"

namespace gridtune {

/// Closes the database, the log and what a restore replaced to other users, if anyone may read
/// them. A mode that admits only a group is an administrator's choice, and stays. Lets nobody else
/// change the table, and anyone read the machine-wide one.
void set_own_modes(const Locations& locations, bool machine_wide);

/// A file that this process holds open, so that no other can get its inode.
class HeldFile {
 public:
  explicit HeldFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Whether its name has been deleted, or now leads to another file.
  [[nodiscard]] bool is_lost() const;

 private:
  std::string path_;
  struct stat held_{};
};

}  // namespace gridtune
