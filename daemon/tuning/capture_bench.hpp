#pragma once

#include <memory>
#include <span>
#include <vector>

#include "advice.hpp"
#include "bench.hpp"

namespace gridtune {

/// A capture on all of its inputs. It times on the recorded one, and verifies on each. Some have a
/// part scrambled, so that skipped work shows even where an output was right beforehand. Others
/// have the scalars of the program's other calls.
class CaptureBench final : public Bench {
 public:
  using Inputs = std::vector<std::unique_ptr<Bench>>;

  /// The first of `inputs` is the recorded one, and the rest are scrambled.
  CaptureBench(Inputs inputs, Inputs other_calls, const Launch& recorded);

  /// Drops the inputs that the recorded launch itself cannot take, and counts them all in `advice`.
  /// Throws `Error` unless it reproduces the recorded output, and changes something on some input.
  void replay(Advice& advice);
  [[nodiscard]] const Launch& recorded() const { return problem_.baseline; }

  Target open() override { return inputs_.front()->open(); }
  Prepared prepare(const Problem& /*problem*/) override { return prepared_; }
  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds) override;
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override;
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override;
  std::vector<Counters> count(const Problem& problem, std::span<const Launch> launches) override;
  Disturbance disturbance() override { return inputs_.front()->disturbance(); }

 private:
  [[nodiscard]] Problem recorded_problem(const Problem& asked) const;

  Inputs inputs_;
  Inputs other_calls_;  // until `replay` adds them to those
  Problem problem_;
  Prepared prepared_;
};

}  // namespace gridtune
