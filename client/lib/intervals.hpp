#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune::client {

/// An axis cut into at most 65,536 intervals. A lookup takes the same branches for nearly every
/// extent, since one mispredicted branch would cost as much as the rest of a query.
class Intervals {
 public:
  /// `ends` are the intervals' greatest extents: ascending, up to UINT64_MAX.
  explicit Intervals(std::vector<std::uint64_t> ends = {UINT64_MAX}) : ends_(std::move(ends)) {
    std::uint16_t interval = 0;
    for (std::uint64_t bucket = 0; bucket < buckets; ++bucket) {
      while (interval + 1U < ends_.size() &&
             bucket_of(std::min(ends_[interval], max_extent)) < bucket) {
        ++interval;
      }
      first_in_bucket_[bucket] = interval;
    }
  }

  [[nodiscard]] std::size_t find(std::uint64_t extent) const {
    std::size_t interval = first_in_bucket_[bucket_of(extent)];
    while (extent > ends_[interval]) [[unlikely]] {
      ++interval;
    }
    return interval;
  }

  /// The most intervals that `find` walks past, up to `max_extent`.
  [[nodiscard]] std::size_t most_steps() const {
    std::size_t most = ends_.size() - 1 - first_in_bucket_.back();
    for (std::uint64_t bucket = 1; bucket < buckets; ++bucket) {
      most = std::max<std::size_t>(most, first_in_bucket_[bucket] - first_in_bucket_[bucket - 1]);
    }
    return most;
  }

  [[nodiscard]] std::size_t count() const { return ends_.size(); }
  [[nodiscard]] std::uint64_t least(std::size_t i) const { return i > 0 ? ends_[i - 1] + 1 : 0; }
  [[nodiscard]] std::uint64_t greatest(std::size_t i) const { return ends_[i]; }

 private:
  static constexpr unsigned octave_bits = 5;  // 32 buckets to an octave, so that few hold a cut
  static constexpr std::uint64_t buckets = 64U << octave_bits;

  /// The exponent and first digits of the extent as a double. It never falls up to `max_extent`.
  /// Beyond, it is any bucket, from which `find` walks up.
  static std::uint64_t bucket_of(std::uint64_t extent) {
    constexpr unsigned shift = 52 - octave_bits;
    constexpr std::uint64_t one = std::bit_cast<std::uint64_t>(1.0) >> shift;
    const auto rounded = static_cast<double>(static_cast<std::int64_t>(extent | 1U));
    return ((std::bit_cast<std::uint64_t>(rounded) >> shift) - one) % buckets;
  }

  std::vector<std::uint64_t> ends_;
  std::array<std::uint16_t, buckets> first_in_bucket_{};
};

}  // namespace gridtune::client
