#include "daemon/tuning/captures/capture_bench.hpp"

#include <algorithm>
#include <numeric>

#include "daemon/tuning/measure/diagnosis.hpp"

namespace gridtune {

CaptureBench::CaptureBench(Opener open, std::vector<CaptureInput> others, const Launch& recorded)
    : open_(std::move(open)), others_(std::move(others)), problem_{.baseline = recorded} {
  inputs_.push_back(open_({}));
}

bool CaptureBench::add_input(const CaptureInput& described) try {
  std::unique_ptr<Bench> input = open_(described);
  if (input->prepare(problem_).baseline.flaw != Flaw::none) {
    return false;
  }
  inputs_.push_back(std::move(input));
  return true;
} catch (const BenchFault&) {
  return false;
}

void CaptureBench::replay(Advice& advice) {
  try {
    prepared_ = inputs_.front()->prepare(problem_);
  } catch (const BenchFault& fault) {
    throw Error("its replay {}, so it needs something that was not captured: {}",
                fault.outcome() == Outcome::hung ? "did not finish" : "crashed", fault.what());
  }
  const Flaw flaw = std::exchange(prepared_.baseline.flaw, Flaw::none);
  if (flaw != Flaw::none && flaw != Flaw::no_output) {
    Verdict verdict = prepared_.baseline;
    verdict.flaw = flaw;
    throw Error("its replay does not reproduce the recorded output: it {}", symptom_of(verdict));
  }
  std::vector<std::string> scrambled;
  for (const CaptureInput& input : others_) {
    if (!input.call && add_input(input)) {
      scrambled.insert(scrambled.end(), input.scrambled.begin(), input.scrambled.end());
    }
  }
  if (scrambled.size() > 1 && !add_input({scrambled})) {
    scrambled.clear();
  }
  if (flaw == Flaw::no_output && inputs_.size() == 1) {
    throw Error("it changes no memory, so no other launch can be verified");
  }
  advice.inputs = static_cast<std::uint32_t>(inputs_.size());
  // Uniform data, such as a field's first state, would hide what other scalars make of a launch.
  for (const CaptureInput& input : others_) {
    if (!input.call) {
      continue;
    }
    if (add_input({scrambled, input.call}) || (!scrambled.empty() && add_input(input))) {
      ++advice.other_calls;
    } else {
      ++advice.unfit_calls;
    }
  }
}

Problem CaptureBench::recorded_problem(const Problem& asked) const {
  return {problem_.size, problem_.baseline, asked.cache};
}

std::vector<Timing> CaptureBench::screen(const Problem& problem, std::span<const Launch> launches,
                                         std::uint32_t warm_ups, std::uint32_t rounds) {
  return inputs_.front()->screen(recorded_problem(problem), launches, warm_ups, rounds);
}

std::vector<Timing> CaptureBench::burst(const Problem& problem, std::span<const Burst> bursts,
                                        std::uint32_t rounds) {
  return inputs_.front()->burst(recorded_problem(problem), bursts, rounds);
}

std::vector<Counters> CaptureBench::count(const Problem& problem,
                                          std::span<const Launch> launches) {
  return inputs_.front()->count(recorded_problem(problem), launches);
}

std::vector<Verdict> CaptureBench::verify(const Problem& /*problem*/,
                                          std::span<const Launch> launches) {
  std::vector<Verdict> verdicts(launches.size(), prepared_.baseline);
  for (const std::unique_ptr<Bench>& input : inputs_) {
    std::vector<Launch> passing;
    std::vector<Verdict*> their_verdicts;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (verdicts[i].flaw == Flaw::none && launches[i] != recorded()) {
        passing.push_back(launches[i]);
        their_verdicts.push_back(&verdicts[i]);
      }
    }
    const std::vector<Verdict> found =
        passing.empty() ? std::vector<Verdict>{} : input->verify(problem_, passing);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const bool identical = their_verdicts[i]->bit_identical && found[i].bit_identical;
      *their_verdicts[i] = found[i];
      their_verdicts[i]->bit_identical = identical;
    }
  }
  return verdicts;
}

}  // namespace gridtune
