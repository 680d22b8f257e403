// Which launches keep a capture: the heaviest so far, within a bounded amount of disk.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/inject/survey.hpp"
#include "client/inject/tracer.hpp"

namespace gridtune::recorder {

/// It only decides, and touches no file. One thread at a time may use it.
class CaptureShelf {
 public:
  /// `limit` is that of one launch's memory.
  CaptureShelf(std::uint64_t limit, Survey& survey, Tracer& tracer)
      : limit_(limit), survey_(survey), tracer_(tracer) {}

  /// Before a launch, when its size is not known, and perhaps not its time.
  bool is_worth_a_snapshot(const Row& row);
  /// After it. Returns the rows for which there would be no room, perhaps itself among them.
  std::vector<const Row*> crowded_out_by(const Row& row, std::uint64_t bytes);
  void add(const Row& row, std::uint64_t bytes) { entries_.push_back({&row, bytes}); }
  /// For a row that has been crowded out, whether or not it had a capture.
  void drop(const Row& row);

 private:
  struct Entry {
    const Row* row = nullptr;
    std::uint64_t bytes = 0;
    double weight = 0;  ///< the row's GPU time, when it was last looked up
  };

  /// Places go to the heaviest first, by the weights as they stand.
  [[nodiscard]] std::vector<const Row*> left_over_with(const Entry& newcomer) const;
  /// Looks up the entries' weights too. It is 0 for a row that has no time yet.
  double weigh(const Row& row);

  std::uint64_t limit_;
  Survey& survey_;
  Tracer& tracer_;
  std::vector<Entry> entries_;
  std::map<std::string, std::uint64_t> last_bytes_;  // by kernel, as a guess at its next snapshot
  std::map<std::string, double> largest_dropped_;    // by kernel, in threads
  std::set<std::string> tried_;                      // kernels that came when there was no room
};

}  // namespace gridtune::recorder
