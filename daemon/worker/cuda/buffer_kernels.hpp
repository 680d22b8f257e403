// The worker's own kernels, which keep all of its work on buffers on the device. Each takes one
// struct. Addresses are integers, as in the plugin ABI.
#pragma once

#include <cstdint>

#include "daemon/worker/cuda/tolerance.hpp"

namespace gridtune::worker {

inline constexpr unsigned buffer_kernel_threads = 256;
inline constexpr unsigned canary_bytes = 4096;

/// A buffer where it lies, with canaries in front and behind.
struct DeviceBuffer {
  std::uint64_t address;
  std::uint64_t count;
  std::uint32_t type;  ///< a gridtune_type
  std::uint32_t element_bytes;
  std::uint32_t id;
  std::uint32_t front_bytes;
  std::uint32_t tail_bytes;
};

/// What a buffer held before a launch: a copy of the data at `address`, or else one byte all over.
struct InitialContents {
  std::uint64_t address;
  std::uint8_t poison;
};

/// Writes the canaries, and low + index * high or else a random value in [low, high).
struct FillJob {
  DeviceBuffer buffer;
  bool random;
  double low;
  double high;
  std::uint64_t seed;
};

/// Writes the canaries and the contents.
struct RestoreJob {
  DeviceBuffer buffer;
  InitialContents contents;
  std::uint64_t last_finding;  ///< optional; the contents stay if it shows them unchanged
};

/// What the reference made of an output. Starts as zeros.
struct OutputSummary {
  unsigned long long changed;  ///< the four counts that follow are of these elements
  unsigned long long finite_changed;
  unsigned long long nonzero;
  unsigned long long repeats;   ///< equal to the element before
  unsigned long long checksum;  ///< of the changed elements and their places
  unsigned long long span;      ///< one past the last element that changed
};

struct SummaryJob {
  DeviceBuffer buffer;
  InitialContents before;
  std::uint64_t summary;
};

enum class Mismatch : std::uint32_t { none, unwritten, stray_write, not_finite, wrong_value };

/// An element at its widest: `real` for floats, `integer` (sign-extended) for the others.
struct ElementValue {
  double real;
  std::uint64_t integer;
};

/// What a launch did to a buffer. Starts as zeros, so the lowest positions are kept inverted.
struct Finding {
  unsigned long long bad;
  unsigned long long inverted_first_bad;
  Deviations deviations;
  unsigned long long excused;  ///< the elements that are noisy or plausible
  unsigned long long inverted_first_excused;
  double before;
  ElementValue expected;  ///< at the first bad element, like `before` and the next two
  ElementValue actual;
  Mismatch mismatch;
  unsigned damaged_elements;       ///< of the canaries
  unsigned inverted_first_damage;  ///< in elements, counted through both canaries
  unsigned finished_blocks;
};

/// Checks the canaries, and compares with `expected` unless that is 0.
struct CompareJob {
  DeviceBuffer buffer;
  InitialContents before;
  std::uint64_t expected;
  bool exact;
  Tolerance tolerance;
  std::uint64_t movements;  ///< optional; one `Movement` for each element
  std::uint64_t finding;
};

/// Of a buffer's finite values. The bounds are `in_order`, so that zeros are an empty range.
struct ValueRange {
  unsigned long long inverted_least;
  unsigned long long greatest;
  unsigned long long whole_numbers;  ///< other than zero
};

/// Maps the finite doubles to integers of the same order, all above zero.
GRIDTUNE_HOST_DEVICE inline unsigned long long in_order(double value) {
  unsigned long long bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits >> 63U != 0 ? ~bits : bits | (1ULL << 63U);
}

struct RangeJob {
  DeviceBuffer buffer;
  std::uint64_t values;  ///< a copy of the buffer's contents
  std::uint64_t range;
};

/// Moves a buffer's ordinary values, or else its special ones, up or down at random. Floats move by
/// half of `relative` to all of it, or if that is 0, by a unit in the last place. Integers move
/// by 1.
struct NudgeJob {
  DeviceBuffer buffer;
  ValueRange range;
  bool special;
  double relative;
  bool mirrored;  ///< each goes the other way than with this seed alone
  std::uint64_t seed;
};

/// Raises one field of each element's `Movement` to `weight` times its distance from `unnudged`.
/// With the results of the `mirrored` nudge, it is the sum of the two differences that counts.
struct MovementJob {
  DeviceBuffer buffer;
  std::uint64_t unnudged;
  std::uint64_t mirrored;  ///< optional
  double weight;
  std::uint64_t field;  ///< its address for the first element
};

/// Writes zeros, and so leaves L2 as a kernel before would: full of lines to be written back.
struct EvictJob {
  std::uint64_t address;
  std::uint64_t bytes;
};

/// Keeps one thread busy, and touches no memory.
struct PauseJob {
  long long cycles;
};

/// One thread reads the clock over and over, and ends early at a gap between two readings.
struct WatchJob {
  long long nanoseconds;
  long long least_gap_ns;
  std::uint64_t gap;  ///< gets that gap's length, or 0
};

/// The host address of the kernel that does a job.
const void* kernel_for(const FillJob& job);
const void* kernel_for(const RestoreJob& job);
const void* kernel_for(const SummaryJob& job);
const void* kernel_for(const CompareJob& job);
const void* kernel_for(const RangeJob& job);
const void* kernel_for(const NudgeJob& job);
const void* kernel_for(const MovementJob& job);
const void* kernel_for(const EvictJob& job);
const void* kernel_for(const PauseJob& job);
const void* kernel_for(const WatchJob& job);

}  // namespace gridtune::worker
