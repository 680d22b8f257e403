#include "daemon/worker/cuda/contention_detector.hpp"

#include <algorithm>

namespace gridtune::worker {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

/// An empty launch takes about 10 us alone. A switch to another context and back adds at least 150.
constexpr nanoseconds lost_time = 100us;
constexpr int empty_launches = 4;
/// Our time slice must run out before another program gets one.
constexpr nanoseconds watch_time = 6ms;
/// A program with rare, short kernels seldom delays an empty launch.
constexpr nanoseconds between_watches = 150ms;

}  // namespace

void ContentionDetector::consider(std::span<const Burst> bursts, std::span<const Timing> timings) {
  for (std::size_t i = 0; i < timings.size(); ++i) {
    if (!timings[i].samples.empty()) {
      const auto [least, most] = std::ranges::minmax(timings[i].samples);
      if ((most - least) * bursts[i].launches > static_cast<double>(lost_time.count())) {
        next_watch_ = {};
      }
    }
  }
}

bool ContentionDetector::is_contended() {
  // A slow launch is only a suspicion, since the host has delays of its own.
  if (Clock::now() < next_watch_ && !launches_are_delayed()) {
    return false;
  }
  const bool seen = loses_a_time_slice();
  next_watch_ = seen ? Clock::time_point{} : Clock::now() + between_watches;
  return seen;
}

bool ContentionDetector::launches_are_delayed() {
  Stream& stream = context_.stream();
  const Step nothing = context_.pause(0us);
  for (int launch = 0; launch < empty_launches; ++launch) {
    const Clock::time_point start = Clock::now();
    stream.launch(nothing);
    stream.synchronise();
    if (Clock::now() - start > lost_time) {
      return true;
    }
  }
  return false;
}

bool ContentionDetector::loses_a_time_slice() {
  std::uint64_t gap_ns = 0;
  if (!result_) {
    result_.emplace(sizeof gap_ns);
  }
  const WatchJob job{watch_time.count(), lost_time.count(), result_->begin()};
  context_.stream().launch(context_.step(job, Launch{1, 1}));
  context_.stream().download(&gap_ns, job.gap, sizeof gap_ns);
  return gap_ns != 0;
}

}  // namespace gridtune::worker
