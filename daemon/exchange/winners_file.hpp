// Writes and reads the winners in an export.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "daemon/exchange/export_document.hpp"
#include "daemon/host/cancellation.hpp"
#include "db/winner_import.hpp"

namespace gridtune {

class WinnersWriter {
 public:
  explicit WinnersWriter(DocumentWriter& document) : document_(document) {}

  /// Starts the winners of one kernel on one device.
  void begin(const GroupHead& head);
  void add(const PortableWinner& winner);
  /// Adds the cubins that the winners name.
  void finish(const Store& store);

 private:
  DocumentWriter& document_;
  Json head_;
  Target target_;
  std::set<std::string> modules_;
};

/// Throws `Error` unless every winner could have come from a sweep, perhaps after `import` has got
/// some. `vet` sees a file that has code in it, and may throw.
void read_winners(const OpenFile& file, WinnerImport& import,
                  const std::function<void(const OpenFile&)>& vet,
                  const Cancellation& cancellation);

}  // namespace gridtune
