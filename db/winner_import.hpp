// Merges winners from other machines into the store. docs/clusters.md has the rules.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/store.hpp"

namespace gridtune {

struct ImportOutcome {
  ImportReport report;             ///< without notes
  std::uint64_t withdrawn = 0;     ///< of the superseded, those that were taken out of service here
  std::uint64_t future_dated = 0;  ///< of the imported
  std::uint64_t suspended = 0;     ///< of the imported
  std::vector<std::string> suspended_kernels;
  std::vector<std::string> other_builds;  ///< kernels whose winners are for a version not served
};

/// Takes one winner at a time, so that memory does not grow with their number. The outcome does
/// not depend on their order. Use it within `Store::atomically`.
class WinnerImport {
 public:
  WinnerImport(Store& store, UnixTime now);

  /// The winners that follow are of this kernel and device.
  void begin(const GroupHead& head);
  void add(const PortableWinner& winner);
  /// Before or after the winners that name it. It is kept only if one of them is imported.
  void add_module(const std::string& hash, const std::string& cubin);
  ImportOutcome finish();

 private:
  enum class Merge : std::uint8_t { imported, unchanged, superseded, withdrawn, pinned };

  /// What the winners of one kernel on one device share.
  struct Group {
    Target target;
    KernelSpec spec;  ///< under this release's hashes, if they are known
    std::string spec_text;
    bool is_format_1 = false;
    RowId device = 0;
    RowId version = 0;
    std::optional<UnixTime> newest;
    std::map<CacheMode, RowId> sweeps;
    std::optional<std::vector<FailedChoice>> failed;
  };
  struct ImportedWinner;

  UnixTime counted_date(UnixTime claimed);
  void note_version(UnixTime decided);
  bool has_failed(const Result& choice);
  [[nodiscard]] bool would_displace_verified(const ImportedWinner& arrival) const;
  [[nodiscard]] bool overlaps_own_pin(const SizeRange& range) const;
  Merge judge(const ImportedWinner& arrival);
  void serve(const ImportedWinner& arrival, const std::vector<Measurement>& measurements);

  Store& store_;
  sqlite::Connection& db_;
  UnixTime now_;
  RowId last_winner_before_;
  Group group_;
  std::set<std::string> kernels_;
  std::set<RowId> versions_;  // those that have come for a real device
  std::set<std::string> new_modules_;
  std::set<std::string> needed_modules_;
  /// Winners that are here already, and have come again as verified by other criteria.
  std::vector<std::pair<RowId, std::string>> verified_elsewhere_;
  ImportOutcome outcome_;
};

}  // namespace gridtune
