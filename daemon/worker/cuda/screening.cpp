#include "daemon/worker/cuda/screening.hpp"

#include <algorithm>

#include "daemon/worker/cuda/activity_trace.hpp"
#include "daemon/worker/cuda/bursts.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

constexpr int trace_attempts = 2;
/// A graph adds about 2.6 us to its launches. Bursts this long leave that too small to reorder
/// candidates, and this many nodes are still quick to build.
constexpr double short_burst_ns = 50'000;
constexpr double max_short_burst = 8;

/// Sets the timings of rejected launches, and returns the samples of all, if CUPTI lost none.
std::optional<std::vector<std::vector<double>>> trace_batch(Stream& stream, TimedBatch& batch,
                                                            std::uint32_t warm_ups,
                                                            std::uint32_t rounds,
                                                            std::span<Timing> timings) {
  const std::size_t origin = stream.kernels();
  std::vector<SampleSpan> spans;
  const auto enqueue = [&](std::size_t i) {
    if (!batch[i].declared) {
      throw Rejection("{}", batch[i].rejection);
    }
    batch.warm_up(i, warm_ups);
    const std::vector<Step> prologue = batch.prologue(i);
    const std::vector<Step>& steps = batch[i].declared->steps;
    for (std::uint32_t round = 0; round < rounds; ++round) {
      stream.launch(prologue);
      const std::size_t first = stream.kernels() - origin;
      stream.launch(steps);
      spans.push_back({i, first, steps.size()});
    }
  };
  Trace trace = trace_kernels([&] {
    for (std::size_t i = 0; i < timings.size(); ++i) {
      try {
        enqueue(i);
      } catch (const Rejection& rejection) {
        timings[i] = {Outcome::rejected, rejection.what()};
      }
    }
    stream.synchronise();
  });
  return match_records(std::move(trace), stream.kernels() - origin, spans, timings.size());
}

}  // namespace

std::vector<Timing> screen_with_cupti(Workload& workload, const TimingPlan& plan,
                                      std::span<const Launch> launches, std::uint32_t warm_ups,
                                      std::uint32_t rounds) {
  TimedBatch batch{workload, plan, launches};
  std::vector<Timing> timings(launches.size());
  std::optional<std::vector<std::vector<double>>> samples;
  for (int attempt = 0; attempt < trace_attempts && !samples; ++attempt) {
    samples = trace_batch(workload.context().stream(), batch, warm_ups, rounds, timings);
  }
  for (std::size_t i = 0; i < timings.size(); ++i) {
    if (timings[i].outcome != Outcome::ok) {
      continue;
    }
    if (samples && !(*samples)[i].empty()) {
      timings[i].samples = std::move((*samples)[i]);
    } else {
      timings[i] = {Outcome::untimed,
                    samples ? "CUPTI gave no usable timestamps"
                            : "CUPTI's records did not match the launches, twice; start the daemon "
                              "with GRIDTUNE_TIMER=events"};
    }
  }
  return timings;
}

std::vector<Timing> screen_with_events(Workload& workload, const TimingPlan& plan,
                                       std::span<const Launch> launches, std::uint32_t warm_ups,
                                       std::uint32_t rounds) {
  const auto length = static_cast<std::uint32_t>(
      std::clamp(short_burst_ns / std::max(plan.baseline_ns, 1.0), 1.0, max_short_burst));
  std::vector<Burst> bursts;
  bursts.reserve(launches.size());
  for (const Launch& launch : launches) {
    bursts.push_back({launch, length, warm_ups});
  }
  return time_bursts(workload, plan, bursts, rounds);
}

}  // namespace gridtune::worker
