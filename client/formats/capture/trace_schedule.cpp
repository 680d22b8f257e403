#include "client/formats/capture/trace_schedule.hpp"

#include <algorithm>

namespace gridtune {
namespace {

/// Tracing is limited to one launch per this time. With its share of switching and of buffers, a
/// record costs about 1 us, which is 0.4% of that.
constexpr std::chrono::microseconds time_per_trace{250};
constexpr double most_credit = 2048;
/// Tracing of all launches starts only with credit for this many, since switching it on costs as
/// much as a few launches.
constexpr double least_credit = 16;
/// Denser launches are timed in runs of this many. With `mean_gap`, that is one launch in 65.
constexpr int sample_length = 128;
/// The gaps between traced runs vary by half of this, so that they do not align with a loop of the
/// program.
constexpr int mean_gap = 8192;

}  // namespace

Tracing TraceSchedule::next(std::chrono::duration<double> since_last_call, int unseen,
                            int launches) {
  const double earned = since_last_call / time_per_trace;
  credit_ = std::clamp(credit_ + earned - unseen - launches, 0.0, most_credit);
  left_ -= unseen;
  in_full_ = credit_ > (in_full_ ? 0 : least_credit);
  if (in_full_) {
    return Tracing::for_itself;
  }
  if (left_ <= 0) {
    sampling_ = !sampling_;
    left_ = sampling_ ? sample_length : (mean_gap / 2) + static_cast<int>(random_() % mean_gap);
  }
  left_ -= launches;
  return sampling_ ? Tracing::as_a_sample : Tracing::off;
}

}  // namespace gridtune
