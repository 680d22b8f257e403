// The worker's own kernels, which keep all of its work on buffers on the device. Each takes one
// struct. Addresses are integers, as in the plugin ABI.
#pragma once

#include <cstdint>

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
struct Contents {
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
  Contents contents;
  std::uint64_t last_finding;  ///< optional; the contents stay if it shows them unchanged
};

/// What the reference made of an output. Starts as zeros.
struct Survey {
  double sum_of_squares;  ///< of the finite elements
  unsigned long long finite;
  unsigned long long finite_changed;
  unsigned long long span;  ///< one past the last element that changed
};

struct SurveyJob {
  DeviceBuffer buffer;
  Contents before;
  std::uint64_t survey;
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
  ElementValue expected;  ///< at the first bad element, like the next two
  ElementValue actual;
  Mismatch mismatch;
  unsigned differs;                ///< in any bit, even within the tolerance
  unsigned damaged_elements;       ///< of the canaries
  unsigned inverted_first_damage;  ///< in elements, counted through both canaries
  unsigned finished_blocks;
};

/// Checks the canaries, and compares with `expected` unless that is 0.
struct CompareJob {
  DeviceBuffer buffer;
  Contents before;
  std::uint64_t expected;
  bool exact;
  double absolute;
  double relative;
  double scale;  ///< the least magnitude that `relative` applies to
  std::uint64_t finding;
};

/// Only reads. Writing would leave dirty lines for the next kernel to pay for.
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
const void* kernel_for(const SurveyJob& job);
const void* kernel_for(const CompareJob& job);
const void* kernel_for(const EvictJob& job);
const void* kernel_for(const PauseJob& job);
const void* kernel_for(const WatchJob& job);

}  // namespace gridtune::worker
