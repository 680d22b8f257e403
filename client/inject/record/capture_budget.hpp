// Decides which launches keep a capture: those with the most GPU time so far, within limits on the
// number of captures and on disk space.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/inject/record/survey.hpp"
#include "client/inject/record/tracer.hpp"

namespace gridtune::inject {

/// The budget touches no file, and is not thread-safe.
class CaptureBudget {
 public:
  /// All captures together may take `limit` bytes.
  CaptureBudget(std::uint64_t limit, Survey& survey, Tracer& tracer)
      : limit_(limit), survey_(survey), tracer_(tracer) {}

  /// Ask before a launch, when its snapshot's size is not known, and perhaps not its time.
  bool is_worth_a_snapshot(const Row& row);
  /// Ask after the launch. Returns the rows that would have no room, which may include `row`.
  std::vector<const Row*> evicted_by(const Row& row, std::uint64_t bytes);
  void add(const Row& row, std::uint64_t bytes) { entries_.push_back({&row, bytes}); }
  /// Notes that a row was evicted, whether or not it had a capture.
  void drop(const Row& row);

 private:
  struct Entry {
    const Row* row = nullptr;
    std::uint64_t bytes = 0;
    double weight = 0;  ///< the row's GPU time, when it was last looked up
  };

  /// Returns the rows that do not fit once `newcomer` is added. The greatest weights go first.
  [[nodiscard]] std::vector<const Row*> without_room(const Entry& newcomer) const;
  /// Returns the row's GPU time, or 0 if it has none yet, and updates the entries' weights.
  double weigh(const Row& row);

  std::uint64_t limit_;
  Survey& survey_;
  Tracer& tracer_;
  std::vector<Entry> entries_;
  std::map<std::string, std::uint64_t> last_bytes_;  // by kernel, as a guess at its next snapshot
  std::map<std::string, double> largest_dropped_;    // by kernel, in threads
  std::set<std::string> tried_;                      // kernels that came when there was no room
};

}  // namespace gridtune::inject
