#include "daemon/worker/cuda/timing_plan.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace gridtune::worker {
namespace {

/// Events around one launch are noisy, so two times count as different only if both their ratio and
/// their difference reach these values.
constexpr double least_ratio = 1.25;
constexpr double least_gap_ns = 2000;
constexpr int trials = 3;

/// Times one launch, with the in-out buffers as the fill left them, or as the reference did.
Interval time_from(Workload& workload, const Declaration& declared, bool from_result) {
  Context& context = workload.context();
  Stream& stream = context.stream();
  for (const Buffer& buffer : declared.buffers) {
    if (buffer.role == GRIDTUNE_INOUT && from_result && !buffer.restore_each_launch) {
      stream.launch(context.step(RestoreJob{buffer.device, {buffer.expected}}));
    } else if (buffer.role != GRIDTUNE_IN) {
      stream.launch(workload.restoring(buffer));
    }
  }
  stream.launch(context.pause());
  return stream.time([&] { stream.launch(declared.steps); });
}

}  // namespace

bool needs_restoring(Workload& workload, const TimingPlan& plan) {
  const bool undecided = std::ranges::any_of(workload.loaded().buffers, [](const Buffer& buffer) {
    return buffer.role == GRIDTUNE_INOUT && !buffer.restore_each_launch;
  });
  if (!undecided || plan.slow()) {
    return undecided;
  }
  const Candidate baseline = workload.declare_baseline();
  if (!baseline.declared) {
    return true;
  }
  const Declaration& declared = *baseline.declared;
  workload.restore(declared);
  std::array<std::vector<Interval>, 2> runs;
  for (int trial = 0; trial < trials; ++trial) {
    runs[0].push_back(time_from(workload, declared, false));
    runs[1].push_back(time_from(workload, declared, true));
  }
  workload.context().stream().synchronise();
  const auto fastest = [](const std::vector<Interval>& intervals) {
    return std::ranges::min(intervals, {}, &Interval::nanoseconds).nanoseconds();
  };
  const auto [low, high] = std::minmax({fastest(runs[0]), fastest(runs[1])});
  return high > low * least_ratio && high - low > least_gap_ns;
}

TimedBatch::TimedBatch(Workload& workload, const TimingPlan& plan, std::span<const Launch> launches)
    : workload_(workload),
      plan_(plan),
      candidates_(workload.declare_batch(launches, Placement::aligned)) {
  // Scratch starts at one address for all launches, so its longest form covers the others.
  std::map<std::uint32_t, const Buffer*> longest;
  for (const Candidate& candidate : candidates_) {
    if (!candidate.declared) {
      continue;
    }
    for (const Buffer& buffer : candidate.declared->buffers) {
      const Buffer*& known = longest[buffer.device.id];
      known = known == nullptr || known->bytes() < buffer.bytes() ? &buffer : known;
    }
  }
  for (const auto& [id, buffer] : longest) {
    workload.context().stream().launch(workload.restoring(*buffer));
  }
}

std::vector<Step> TimedBatch::prologue(std::size_t i) const {
  std::vector<Step> steps = restoration(i);
  if (plan_.cold) {
    steps.push_back(workload_.context().eviction());
  }
  return steps;
}

void TimedBatch::select(std::size_t i) {
  const Declaration& declared = *candidates_[i].declared;
  if (selected_ == nullptr || selected_->constants != declared.constants) {
    workload_.set_constants(declared);
  }
  selected_ = &declared;
}

void TimedBatch::warm_up(std::size_t i, std::uint32_t times) {
  select(i);
  Stream& stream = workload_.context().stream();
  const std::vector<Step> before = restoration(i);
  for (std::uint32_t time = 0; time < times; ++time) {
    stream.launch(before);
    stream.launch(candidates_[i].declared->steps);
  }
}

std::vector<Step> TimedBatch::restoration(std::size_t i) const {
  std::vector<Step> steps;
  for (const Buffer& buffer : candidates_[i].declared->buffers) {
    if (buffer.restore_each_launch || (plan_.restore_inouts && buffer.role == GRIDTUNE_INOUT)) {
      steps.push_back(workload_.restoring(buffer));
    }
  }
  return steps;
}

}  // namespace gridtune::worker
