#include "capture_bench.hpp"

#include <algorithm>
#include <numeric>

#include "diagnosis.hpp"

namespace gridtune {

CaptureBench::CaptureBench(Inputs inputs, Inputs other_calls, const Launch& recorded)
    : inputs_(std::move(inputs)),
      other_calls_(std::move(other_calls)),
      problem_{.baseline = recorded} {}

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
  const auto is_of_no_use = [this](const std::unique_ptr<Bench>& input) {
    try {
      return input->prepare(problem_).baseline.flaw != Flaw::none;
    } catch (const BenchFault&) {
      return true;
    }
  };
  inputs_.erase(std::remove_if(inputs_.begin() + 1, inputs_.end(), is_of_no_use), inputs_.end());
  if (flaw == Flaw::no_output && inputs_.size() == 1) {
    throw Error("it changes no memory, so no other launch can be verified");
  }
  advice.inputs = static_cast<std::uint32_t>(inputs_.size());
  advice.unfit_calls = static_cast<std::uint32_t>(std::erase_if(other_calls_, is_of_no_use));
  advice.other_calls = static_cast<std::uint32_t>(other_calls_.size());
  std::ranges::move(std::exchange(other_calls_, {}), std::back_inserter(inputs_));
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
    std::vector<Launch> standing;
    std::vector<Verdict*> theirs;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (verdicts[i].flaw == Flaw::none && launches[i] != recorded()) {
        standing.push_back(launches[i]);
        theirs.push_back(&verdicts[i]);
      }
    }
    const std::vector<Verdict> found =
        standing.empty() ? std::vector<Verdict>{} : input->verify(problem_, standing);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const bool identical = theirs[i]->bit_identical && found[i].bit_identical;
      *theirs[i] = found[i];
      theirs[i]->bit_identical = identical;
    }
  }
  return verdicts;
}

}  // namespace gridtune
