#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/table/table.hpp"

namespace gridtune::client {

/// One kernel's entry in one table, kept in private memory. The file is read, never mapped, so
/// that truncating it cannot raise SIGBUS, and no descriptor is held, so that forks are safe.
class TableFile {
 public:
  /// The user answers for a table that is named. One that is found must not be suspect.
  enum class Source : std::uint8_t { named, found };

  TableFile(const std::string& path, Source source, std::string kernel, Cubins cubins);

  /// Costs one `stat` unless the file has changed, and returns whether it has. While the file is
  /// missing or damaged, the last good entry stays.
  bool refresh();

  /// Forgets what was read without freeing it: for a child whose parent forked mid-refresh.
  void abandon();

  [[nodiscard]] const std::optional<TableEntry>& entry() const { return entry_; }
  /// Why the last refresh read nothing; empty if it read the table.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  /// Inode, length and times: together they change with a rename or a write in place.
  using Stamp = std::array<std::int64_t, 4>;

  [[nodiscard]] Stamp current_stamp() const;
  void read();

  std::string path_;
  Source source_;
  std::string kernel_;
  Cubins cubins_;
  std::optional<Stamp> stamp_;
  std::optional<TableEntry> entry_;
  std::string problem_;
};

/// The one that is `named`, unless that is null; else those of the daemons, the user's first.
std::vector<TableFile> tables_to_read(const char* named, const std::string& kernel, Cubins cubins);

}  // namespace gridtune::client
