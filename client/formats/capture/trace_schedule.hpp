// Which of a program's launches to trace, so that tracing costs little and its times are unbiased.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <random>

namespace gridtune {

enum class Tracing : std::uint8_t {
  off,
  for_itself,
  as_a_sample,      ///< it also stands for the launches that are not traced
  as_a_spot_check,  ///< it stands for those of a row that the samples have missed
};

/// Whether a row's launch is traced even between samples: one is, each time that their number has
/// doubled. They are offset from the powers of two, so as not to align with a loop of the program.
constexpr bool is_spot_check(std::uint64_t ordinal) {
  return ordinal == std::bit_floor(ordinal) + std::bit_width(ordinal);
}

/// Launches that come slowly are all traced. Of the others, runs are sampled by their number alone:
/// a sample that began at a certain time would tend to fall among long kernels.
class TraceSchedule {
 public:
  /// Decides for `launches` that begin now. `unseen` others have gone untraced since the last call.
  Tracing next(std::chrono::duration<double> since_last_call, int unseen, int launches);

 private:
  double credit_ = 0;  // in launches
  bool in_full_ = true;
  bool sampling_ = false;
  int left_ = 0;  // of the sample, or of the gap
  std::minstd_rand random_;
};

}  // namespace gridtune
