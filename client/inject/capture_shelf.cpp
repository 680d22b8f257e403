#include "client/inject/capture_shelf.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace gridtune::recorder {
namespace {

constexpr std::size_t most_per_kernel = 4;
constexpr std::size_t most_captures = 48;
/// All of a process's captures together, in limits of one.
constexpr std::uint64_t disk_in_limits = 8;
/// A snapshot stalls the program, so a launch must beat its rival by this factor to get one.
constexpr double margin = 2;

double threads_of(const Row& row) {
  return static_cast<double>(row.launch.blocks()) * static_cast<double>(row.launch.block.volume());
}

}  // namespace

bool CaptureShelf::is_worth_a_snapshot(const Row& row) {
  const std::uint64_t bytes = last_bytes_[row.symbol];
  if (left_over_with({&row, bytes}).empty()) {
    return true;
  }
  const double weight = weigh(row);
  if (weight == 0) {
    // This may be the row's only launch, so it is tried. Each trial in vain raises the bar.
    return tried_.insert(row.symbol).second ||
           threads_of(row) > margin * largest_dropped_[row.symbol];
  }
  return std::ranges::count(left_over_with({&row, bytes, weight / margin}), &row) == 0;
}

std::vector<const Row*> CaptureShelf::crowded_out_by(const Row& row, std::uint64_t bytes) {
  last_bytes_[row.symbol] = bytes;
  if (left_over_with({&row, bytes}).empty()) {
    return {};
  }
  const double weight = weigh(row);
  return left_over_with({&row, bytes, weight > 0 ? weight : HUGE_VAL});
}

void CaptureShelf::drop(const Row& row) {
  double& largest = largest_dropped_[row.symbol];
  largest = std::max(largest, threads_of(row));
  std::erase_if(entries_, [&row](const Entry& each) { return each.row == &row; });
}

std::vector<const Row*> CaptureShelf::left_over_with(const Entry& newcomer) const {
  std::vector<Entry> all{newcomer};
  all.insert(all.end(), entries_.begin(), entries_.end());
  std::ranges::stable_sort(all, std::greater{}, &Entry::weight);
  std::vector<const Row*> left_over;
  std::map<std::string_view, std::size_t> by_kernel;
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (const Entry& each : all) {
    // With its cubin, even one capture can be too large for a low limit.
    const bool fits = count == 0 || (bytes + each.bytes) / disk_in_limits <= limit_;
    if (fits && count < most_captures && by_kernel[each.row->symbol]++ < most_per_kernel) {
      ++count;
      bytes += each.bytes;
    } else {
      left_over.push_back(each.row);
    }
  }
  return left_over;
}

double CaptureShelf::weigh(const Row& row) {
  tracer_.flush();
  for (Entry& each : entries_) {
    each.weight = survey_.total_ns(*each.row);
  }
  return survey_.total_ns(row);
}

}  // namespace gridtune::recorder
