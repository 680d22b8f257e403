#include "client/cli/commands/older_backup.hpp"

#include <unistd.h>

#include "client/model/error.hpp"
#include "client/system/files/links.hpp"

namespace gridtune::cli {

std::string protect_older_backup(const OutputFile& backup, const CompareBackups& compare) {
  const std::string& path = backup.file().path();
  if (backup.is_stream() || ::access(path.c_str(), R_OK) != 0) {
    return {};
  }
  const BackupLoss loss = compare(OpenFile{path}, backup.file());
  if (loss.everything) {
    throw Error(
        "there is nothing to back up: the daemon has no results, unlike the backup {0}, which "
        "stays as it is. If they were lost, run `gridtune restore {0}`; if not, delete that file",
        path);
  }
  if (loss.winners == 0 && loss.copies == 0) {
    return {};
  }
  const std::string older = follow_links(path);
  for (int number = 1;; ++number) {
    if (std::string kept = fmt::format("{}.kept-{}", older, number);
        move_to_free_name(older, kept)) {
      return kept;
    }
  }
}

}  // namespace gridtune::cli
