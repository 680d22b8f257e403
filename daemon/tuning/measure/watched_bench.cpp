#include "daemon/tuning/measure/watched_bench.hpp"

#include <algorithm>
#include <utility>

namespace gridtune {
namespace {

/// Enough to outlast a brief disturbance, without stalling on a GPU that is never quiet.
constexpr int most_retries = 3;
/// Another program must wait for the current request, which takes twice as long beside it.
constexpr double longest_request_ns = 100e6;

}  // namespace

std::string_view describe(Disturbance disturbance) {
  return disturbance == Disturbance::throttled ? "the GPU is throttling its clocks"
                                               : "another program is using the GPU";
}

/// Runs the items in as many requests as it takes to keep each short.
template <class Item, class Call>
auto WatchedBench::yielding(std::span<const Item> items, double launches_each, Call call) {
  const auto most = static_cast<std::size_t>(
      std::max(longest_request_ns / std::max(launches_each * launch_ns_, 1.0), 1.0));
  decltype(call(items)) answers;
  while (!items.empty()) {
    const std::size_t count = std::min(most, items.size());
    std::ranges::move(call(items.first(count)), std::back_inserter(answers));
    items = items.subspan(count);
    yield_if_disturbed();
  }
  return answers;
}

template <class Item, class Call>
std::vector<Timing> WatchedBench::timed(std::span<const Item> items, double launches_each,
                                        Call call) {
  if (yields_) {
    return yielding(items, launches_each, call);
  }
  if (spoilt_ != Disturbance::none) {
    return call(items);
  }
  for (int retries = lasting_ == Disturbance::none ? most_retries : 0;; --retries) {
    std::vector<Timing> timings = call(items);
    const Disturbance seen = bench_->disturbance();
    if (seen == Disturbance::none || retries == 0) {
      spoilt_ = lasting_ = seen;
      return timings;
    }
  }
}

void WatchedBench::yield_if_disturbed() {
  if (const Disturbance seen = yields_ ? bench_->disturbance() : Disturbance::none;
      seen != Disturbance::none) {
    throw GpuTaken("{}", describe(seen));
  }
}

Prepared WatchedBench::prepare(const Problem& problem) {
  Prepared prepared = bench_->prepare(problem);
  launch_ns_ = std::max(launch_ns_, prepared.baseline_ns);
  yield_if_disturbed();
  return prepared;
}

std::vector<Timing> WatchedBench::screen(const Problem& problem, std::span<const Launch> launches,
                                         std::uint32_t warm_ups, std::uint32_t rounds) {
  return timed(launches, warm_ups + rounds, [&](std::span<const Launch> some) {
    return bench_->screen(problem, some, warm_ups, rounds);
  });
}

std::vector<Timing> WatchedBench::burst(const Problem& problem, std::span<const Burst> bursts,
                                        std::uint32_t rounds) {
  return timed(bursts, longest_burst(bursts) * rounds,
               [&](std::span<const Burst> some) { return bench_->burst(problem, some, rounds); });
}

std::vector<Verdict> WatchedBench::verify(const Problem& problem,
                                          std::span<const Launch> launches) {
  const auto call = [&](std::span<const Launch> some) { return bench_->verify(problem, some); };
  return yields_ ? yielding(launches, launches_per_check, call) : call(launches);
}

Disturbance WatchedBench::disturbance() { return std::exchange(spoilt_, Disturbance::none); }

}  // namespace gridtune
