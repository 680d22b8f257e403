#include "daemon/worker/cuda/bursts.hpp"

#include <algorithm>
#include <list>
#include <optional>

#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// This is far more than a sample needs, and a graph this long takes much of a second to build.
constexpr std::uint32_t max_burst_launches = 65'536;

/// The first launch of a graph takes the host several times as long as later ones.
constexpr std::chrono::microseconds first_launch_pause{120};

/// Times work on a stream, and keeps the host's own delays out of it.
class Stopwatch {
 public:
  explicit Stopwatch(Context& context) : context_(context) {}

  template <class Enqueue>
  Interval time(bool first_launch, Enqueue&& enqueue) {
    Stream& stream = context_.stream();
    if (first_launch) {
      stream.launch(context_.pause(first_launch_pause));
    } else if (last_start_ == nullptr || cudaEventQuery(last_start_) == cudaSuccess) {
      // The device has begun the last interval, so it may run dry in the middle of this one.
      stream.launch(context_.pause());
    }
    const Interval interval = stream.time(enqueue);
    last_start_ = interval.start;
    return interval;
  }

 private:
  Context& context_;
  cudaEvent_t last_start_ = nullptr;
};

/// Times the prologues of a burst alone. Bursts with the same prologues share one, so that all have
/// the same time taken off.
class Prologues {
 public:
  Prologues(Stream& stream, std::vector<Step> steps, std::uint32_t launches)
      : stream_(stream),
        steps_(std::move(steps)),
        launches_(launches),
        graph_(stream, steps_, launches) {}

  [[nodiscard]] bool are(const std::vector<Step>& steps, std::uint32_t launches) const {
    return steps == steps_ && launches == launches_;
  }

  void enqueue_sample(Stopwatch& stopwatch) {
    samples_.push_back(stopwatch.time(samples_.empty(), [&] { graph_.launch(stream_); }));
  }

  /// The least, since a stall here must not make a burst look short.
  [[nodiscard]] double nanoseconds() const {
    return std::ranges::min(samples_, {}, &Interval::nanoseconds).nanoseconds();
  }

 private:
  Stream& stream_;
  std::vector<Step> steps_;
  std::uint32_t launches_;
  Graph graph_;
  std::vector<Interval> samples_;
};

/// One burst, ready to be sampled.
class Sampler {
 public:
  Sampler(Stream& stream, std::vector<Step> prologue, std::span<const Step> steps,
          std::uint32_t launches, bool slow, std::list<Prologues>& shared)
      : stream_(stream), prologue_(std::move(prologue)), steps_(steps), launches_(launches) {
    if (slow && !prologue_.empty()) {
      // This burst is timed launch by launch. The graph only shows whether the driver accepts it.
      static_cast<void>(Graph{stream, steps, 1});
      return;
    }
    std::vector<Step> both = prologue_;
    both.insert(both.end(), steps.begin(), steps.end());
    whole_.emplace(stream, both, launches);
    if (!prologue_.empty()) {
      const auto found = std::ranges::find_if(
          shared, [&](const Prologues& each) { return each.are(prologue_, launches); });
      prologues_ =
          found != shared.end() ? &*found : &shared.emplace_back(stream, prologue_, launches);
    }
  }

  /// Runs the whole burst untimed, which takes no longer than a pause for its first launch would.
  /// Returns whether it could.
  bool warm_up() {
    rehearsed_ = whole_ && prologues_ == nullptr;
    if (rehearsed_) {
      whole_->launch(stream_);
    }
    return rehearsed_;
  }

  void enqueue_sample(Stopwatch& stopwatch) {
    const bool first = samples_.empty() && !rehearsed_;
    std::vector<Interval>& sample = samples_.emplace_back();
    if (whole_) {
      sample.push_back(stopwatch.time(first, [&] { whole_->launch(stream_); }));
    } else {
      for (std::uint32_t launch = 0; launch < launches_; ++launch) {
        stream_.launch(prologue_);
        sample.push_back(stopwatch.time(first, [&] { stream_.launch(steps_); }));
      }
    }
  }

  /// Call this once the stream has been synchronised.
  [[nodiscard]] Timing timing() const {
    const double prologues_ns = prologues_ != nullptr ? prologues_->nanoseconds() : 0;
    Timing timing;
    for (const std::vector<Interval>& sample : samples_) {
      double time = -prologues_ns;
      for (const Interval& interval : sample) {
        time += interval.nanoseconds();
      }
      if (time > 0) {
        timing.samples.push_back(time / launches_);
      }
    }
    return timing.samples.empty() ? Timing{Outcome::untimed, "its time was lost in the noise"}
                                  : timing;
  }

 private:
  Stream& stream_;
  std::vector<Step> prologue_;
  std::span<const Step> steps_;
  std::uint32_t launches_;
  std::optional<Graph> whole_;
  const Prologues* prologues_ = nullptr;
  std::vector<std::vector<Interval>> samples_;
  bool rehearsed_ = false;
};

}  // namespace

std::vector<Timing> time_bursts(Workload& workload, const TimingPlan& plan,
                                std::span<const Burst> bursts, std::uint32_t rounds) {
  std::vector<Launch> launches;
  for (const Burst& burst : bursts) {
    if (burst.launches == 0 || burst.launches > max_burst_launches) {
      throw Error("a burst has 1 to {} launches, not {}", max_burst_launches, burst.launches);
    }
    launches.push_back(burst.launch);
  }
  Stream& stream = workload.context().stream();
  TimedBatch batch{workload, plan, launches};
  Stopwatch stopwatch{workload.context()};
  std::vector<Timing> timings(bursts.size());
  std::list<Prologues> prologues;
  std::vector<std::optional<Sampler>> samplers(bursts.size());
  for (std::size_t i = 0; i < bursts.size(); ++i) {
    try {
      if (!batch[i].declared) {
        throw Rejection("{}", batch[i].rejection);
      }
      samplers[i].emplace(stream, batch.prologue(i), batch[i].declared->steps, bursts[i].launches,
                          plan.slow(), prologues);
    } catch (const Rejection& rejection) {
      timings[i] = {Outcome::rejected, rejection.what()};
      continue;
    }
    // The first round starts here, so that the device runs one graph while the next is built.
    const std::uint32_t warm_ups = bursts[i].warm_ups;
    batch.warm_up(i, warm_ups - std::min(warm_ups, bursts[i].launches));
    if (warm_ups > 0 && !samplers[i]->warm_up()) {
      batch.warm_up(i, std::min(warm_ups, bursts[i].launches));
    }
    samplers[i]->enqueue_sample(stopwatch);
  }

  for (std::uint32_t round = 1; round < rounds; ++round) {
    for (std::size_t i = 0; i < bursts.size(); ++i) {
      if (samplers[i]) {
        batch.warm_up(i, bursts[i].warm_ups);
        samplers[i]->enqueue_sample(stopwatch);
      }
    }
  }
  for (Prologues& each : prologues) {
    each.enqueue_sample(stopwatch);
    each.enqueue_sample(stopwatch);
  }
  stream.synchronise();
  for (std::size_t i = 0; i < bursts.size(); ++i) {
    if (samplers[i]) {
      timings[i] = samplers[i]->timing();
    }
  }
  return timings;
}

}  // namespace gridtune::worker
