#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/formats/table/table.hpp"
#include "client/system/locations.hpp"

namespace gridtune::client {

/// One kernel's entry in one table, kept in private memory. The file is read, never mapped, so
/// that truncating it cannot raise SIGBUS, and no descriptor is held, so that forks are safe.
class TableFile {
 public:
  /// A table that the user names is trusted. One that is found must be safe from other users.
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

/// Returns the `named` table, or if that is null, the tables of `daemons`.
std::vector<TableFile> tables_to_read(const char* named, std::span<const Locations> daemons,
                                      const std::string& kernel, Cubins cubins);

}  // namespace gridtune::client
