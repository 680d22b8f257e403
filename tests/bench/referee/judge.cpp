#include "judge.hpp"

#include <algorithm>
#include <random>

#include "burst.hpp"

namespace referee {
namespace {

// A probe inherits another launch's cache and includes the host's latency. One that is still this
// far behind the fastest cannot win, and bursts of such launches would take most of the time.
constexpr double hopeless_ratio = 2;
constexpr double hopeless_slack_ns = 30e3;

// Starting a graph costs a few microseconds. That is the same for every launch in a screening, and
// about 1% of a final sample.
constexpr double screening_burst_ns = 120e3;
constexpr double final_burst_ns = 500e3;
constexpr int longest_burst = 400;
constexpr int calibration_length = 8;

// Past this, neither the host's latency nor the cache's state shows in a single launch's time.
constexpr double long_kernel_ns = 2e6;

int burst_length(double burst_ns, double launch_ns, int longest) {
  return static_cast<int>(std::clamp(burst_ns / launch_ns, 1.0, static_cast<double>(longest)));
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

void screen_in_bursts(const Subject& subject, std::vector<Timed>& probed, const Effort& effort,
                      Stopwatch& stopwatch) {
  const Timed fastest = std::ranges::min(probed, {}, &Timed::time_ns);
  if (fastest.time_ns > long_kernel_ns) {
    return;
  }
  std::erase_if(probed, [&](const Timed& entry) {
    return entry.time_ns > hopeless_ratio * fastest.time_ns + hopeless_slack_ns;
  });
  const double launch_ns = stopwatch.sample({subject, fastest.launch, calibration_length});
  Burst burst{subject, fastest.launch,
              burst_length(screening_burst_ns, launch_ns, effort.screening_length)};
  for (Timed& entry : probed) {
    burst.retarget(entry.launch);
    std::vector<double> samples(effort.screening_samples);
    std::ranges::generate(samples, [&] { return stopwatch.sample(burst); });
    entry.time_ns = median(samples);
  }
}

struct Contender {
  Launch launch;
  bool is_long;
  Burst burst;
  std::vector<double> samples;
};

Contender make_contender(const Subject& subject, const Launch& launch, Stopwatch& stopwatch) {
  double launch_ns = std::min(stopwatch.probe(subject, launch), stopwatch.probe(subject, launch));
  if (launch_ns * calibration_length < final_burst_ns) {
    launch_ns = stopwatch.sample({subject, launch, calibration_length});
  }
  return {launch,
          launch_ns > long_kernel_ns,
          {subject, launch, burst_length(final_burst_ns, launch_ns, longest_burst)},
          {}};
}

}  // namespace

std::vector<Launch> screen(const Subject& subject, const std::vector<Candidate>& space,
                           const Effort& effort) {
  Stopwatch stopwatch;
  stopwatch.probe(subject, default_launch(subject));  // loads the kernel, and fills the cache
  std::vector<Timed> timed;
  timed.reserve(space.size());
  for (const Candidate& candidate : space) {
    timed.push_back({candidate.launch, stopwatch.probe(subject, candidate.launch)});
  }
  screen_in_bursts(subject, timed, effort, stopwatch);

  std::ranges::sort(timed, {}, &Timed::time_ns);
  std::vector<Launch> finalists(std::min(effort.finalists, timed.size()));
  for (std::size_t i = 0; i < finalists.size(); ++i) {
    finalists[i] = timed[i].launch;
  }
  return finalists;
}

std::vector<Timed> retime(const Subject& subject, const std::vector<Launch>& launches,
                          const Effort& effort) {
  Stopwatch stopwatch;
  std::vector<Contender> contenders;
  for (const Launch& launch : launches) {
    if (std::ranges::find(contenders, launch, &Contender::launch) == contenders.end()) {
      contenders.push_back(make_contender(subject, launch, stopwatch));
    }
  }

  // A new order each round, so that no launch always follows the same other one.
  std::mt19937 random;
  for (int round = 0; round < effort.rounds; ++round) {
    std::ranges::shuffle(contenders, random);
    for (Contender& contender : contenders) {
      contender.samples.push_back(stopwatch.sample(contender.burst, !contender.is_long));
    }
  }

  std::vector<Timed> timed;
  timed.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    timed.push_back({contender.launch, median(contender.samples)});
  }
  return timed;
}

}  // namespace referee
