#include "client/inject/record/capture_budget.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace gridtune::inject {
namespace {

/// One kernel with many geometries must not take the places of all other kernels.
constexpr std::size_t most_per_kernel = 4;
constexpr std::size_t most_captures = 48;
/// A snapshot stalls the program, so once the budget is full, a row gets one only if it has this
/// many times the GPU time of a row that it would evict.
constexpr double margin = 2;

double threads_of(const Row& row) {
  return static_cast<double>(row.launch.blocks()) * static_cast<double>(row.launch.block.volume());
}

}  // namespace

bool CaptureBudget::is_worth_a_snapshot(const Row& row) {
  const std::uint64_t bytes = last_bytes_[row.symbol];
  if (without_room({&row, bytes}).empty()) {
    return true;
  }
  const double weight = weigh(row);
  if (weight == 0) {
    // The row has no time yet, and this may be its only launch. Each kernel gets one trial. After
    // that, a new geometry needs `margin` times the threads of the kernel's largest evicted one.
    return tried_.insert(row.symbol).second ||
           threads_of(row) > margin * largest_dropped_[row.symbol];
  }
  return std::ranges::count(without_room({&row, bytes, weight / margin}), &row) == 0;
}

std::vector<const Row*> CaptureBudget::evicted_by(const Row& row, std::uint64_t bytes) {
  last_bytes_[row.symbol] = bytes;
  if (without_room({&row, bytes}).empty()) {
    return {};
  }
  const double weight = weigh(row);
  return without_room({&row, bytes, weight > 0 ? weight : HUGE_VAL});
}

void CaptureBudget::drop(const Row& row) {
  double& largest = largest_dropped_[row.symbol];
  largest = std::max(largest, threads_of(row));
  std::erase_if(entries_, [&row](const Entry& each) { return each.row == &row; });
}

std::vector<const Row*> CaptureBudget::without_room(const Entry& newcomer) const {
  std::vector<Entry> all{newcomer};
  all.insert(all.end(), entries_.begin(), entries_.end());
  std::ranges::stable_sort(all, std::greater{}, &Entry::weight);
  std::vector<const Row*> evicted;
  std::map<std::string_view, std::size_t> by_kernel;
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (const Entry& each : all) {
    // With its cubin, even one capture can be too large for a low limit.
    const bool fits = count == 0 || bytes + each.bytes <= limit_;
    if (fits && count < most_captures && by_kernel[each.row->symbol]++ < most_per_kernel) {
      ++count;
      bytes += each.bytes;
    } else {
      evicted.push_back(each.row);
    }
  }
  return evicted;
}

double CaptureBudget::weigh(const Row& row) {
  tracer_.flush();
  for (Entry& each : entries_) {
    each.weight = survey_.total_ns(*each.row);
  }
  return survey_.total_ns(row);
}

}  // namespace gridtune::inject
