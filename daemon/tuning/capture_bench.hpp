#pragma once

#include <memory>
#include <span>
#include <vector>

#include "bench.hpp"

namespace gridtune {

/// A capture on all of its inputs. It times on the recorded one, and verifies on each: the others
/// have a part scrambled, so that skipped work shows even where an output was right beforehand.
class CaptureBench final : public Bench {
 public:
  /// The first of `inputs` is the recorded one.
  CaptureBench(std::vector<std::unique_ptr<Bench>> inputs, const Launch& recorded);

  /// Drops the inputs that the recorded launch itself cannot take. Throws `Error` unless it
  /// reproduces the recorded output, and changes something on some input.
  Prepared replay();
  [[nodiscard]] std::size_t inputs() const { return inputs_.size(); }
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

  std::vector<std::unique_ptr<Bench>> inputs_;
  Problem problem_;
  Prepared prepared_;
};

}  // namespace gridtune
