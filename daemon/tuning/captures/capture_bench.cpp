#include "daemon/tuning/captures/capture_bench.hpp"

#include <algorithm>
#include <numeric>

#include "daemon/tuning/measure/diagnosis.hpp"

namespace gridtune {

namespace {

/// Each input is uploaded twice. A proved kernel gets as many as make up this much memory.
constexpr std::uint64_t cheap_input_bytes = 32 << 20;
/// Each also costs about six launches, so one launch on each may together take this long.
constexpr double cheap_input_ns = 100e6;

/// The values are the program's data, and a verdict may end up in the log and the database.
Verdict without_values(Verdict verdict) {
  verdict.expected = verdict.actual = "";
  return verdict;
}

}  // namespace

CaptureBench::CaptureBench(BenchOpener open, const CaptureSpec& capture, bool is_proved)
    : open_(std::move(open)),
      others_(capture.other_inputs),
      is_proved_(is_proved),
      has_tolerance_(!is_proved),
      problem_{.baseline = capture.recorded} {
  inputs_.push_back(open_({.has_tolerance = has_tolerance_}));
}

bool CaptureBench::add_input(CaptureInput described) try {
  described.has_tolerance = described.has_tolerance || has_tolerance_;
  std::unique_ptr<Bench> input = open_(described);
  if (const Flaw flaw = input->prepare(problem_).baseline.flaw; flaw != Flaw::none) {
    // Atomics that the recorded input never came to may add in another order from run to run.
    return flaw != Flaw::no_output && changes_nothing_ &&
           !std::exchange(described.has_tolerance, true) && add_input(described);
  }
  inputs_.push_back(std::move(input));
  return true;
} catch (const BenchFault&) {
  return false;
}

Flaw CaptureBench::replay_recorded() {
  try {
    prepared_ = inputs_.front()->prepare(problem_);
  } catch (const BenchFault& fault) {
    throw Error("its replay {}, so it needs something that was not captured: {}",
                fault.outcome() == Outcome::hung ? "did not finish" : "crashed", fault.what());
  }
  const Flaw flaw = std::exchange(prepared_.baseline.flaw, Flaw::none);
  if (flaw == Flaw::none || flaw == Flaw::no_output) {
    return flaw;
  }
  // Atomics may add in another order from run to run.
  if (!std::exchange(has_tolerance_, true)) {
    inputs_.front() = open_({.has_tolerance = true});
    return replay_recorded();
  }
  Verdict verdict = without_values(prepared_.baseline);
  verdict.flaw = flaw;
  throw Error("its replay does not reproduce the recorded output: it {}", symptom_of(verdict));
}

Prepared CaptureBench::prepare(const Problem& /*problem*/) {
  if (Advice unused; !is_replayed_) {
    replay(unused);
  }
  return prepared_;
}

void CaptureBench::replay(Advice& advice) {
  changes_nothing_ = replay_recorded() == Flaw::no_output;
  advice.inputs = 1;
  if (!is_proved_ || changes_nothing_) {
    add_other_inputs(advice);
  }
  if (changes_nothing_ && inputs_.size() == 1) {
    throw Error("it changes no memory, so no other launch can be verified");
  }
  is_replayed_ = true;
}

void CaptureBench::add_other_inputs(Advice& advice) {
  const std::vector<CaptureInput> others = std::exchange(others_, {});
  if (others.empty()) {
    return;
  }
  const auto wants_another = [&] {
    return !is_proved_ || (changes_nothing_ && inputs_.size() == 1) ||
           (inputs_.size() * prepared_.bytes <= cheap_input_bytes &&
            static_cast<double>(inputs_.size()) * prepared_.baseline_ns <= cheap_input_ns);
  };
  std::vector<std::string> scrambled;
  for (const CaptureInput& input : others) {
    if (!input.call && wants_another() && add_input(input)) {
      scrambled.insert(scrambled.end(), input.scrambled.begin(), input.scrambled.end());
    }
  }
  if (scrambled.size() > 1 && !is_proved_ && !add_input({scrambled})) {
    scrambled.clear();
  }
  advice.inputs = static_cast<std::uint32_t>(inputs_.size());
  // Uniform data, such as a field's first state, would hide what other scalars make of a launch.
  for (const CaptureInput& input : others) {
    if (!input.call || is_proved_) {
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
  return {.size = problem_.size,
          .baseline = problem_.baseline,
          .cache = asked.cache,
          .rewrite = asked.rewrite};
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

std::vector<Verdict> CaptureBench::verify(const Problem& problem,
                                          std::span<const Launch> launches) {
  return verify_on(is_proved_ && !problem.rewrite ? 1 : inputs_.size(),
                   recorded_problem({.rewrite = problem.rewrite}), launches);
}

std::vector<Verdict> CaptureBench::verify_on(std::size_t inputs, const Problem& problem,
                                             std::span<const Launch> launches) {
  std::vector<Verdict> verdicts(launches.size(), prepared_.baseline);
  for (const std::unique_ptr<Bench>& input : std::span{inputs_}.first(inputs)) {
    std::vector<Launch> passing;
    std::vector<Verdict*> their_verdicts;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (verdicts[i].flaw == Flaw::none && (problem.rewrite || launches[i] != recorded())) {
        passing.push_back(launches[i]);
        their_verdicts.push_back(&verdicts[i]);
      }
    }
    const std::vector<Verdict> found =
        passing.empty() ? std::vector<Verdict>{} : input->verify(problem, passing);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const bool identical = their_verdicts[i]->bit_identical && found[i].bit_identical;
      *their_verdicts[i] = without_values(found[i]);
      their_verdicts[i]->bit_identical = identical;
    }
  }
  return verdicts;
}

}  // namespace gridtune
