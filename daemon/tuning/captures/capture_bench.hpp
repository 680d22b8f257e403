#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "client/model/advice.hpp"
#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

/// A bench that times and verifies a capture on its recorded input, and can verify it on others.
/// Some have a segment of memory scrambled, so that skipped work shows even where an output was
/// right beforehand. Others have the scalar arguments of the program's other calls.
class CaptureBench final : public Bench {
 public:
  /// With `is_proved`, verification only checks the proof: outputs must be identical where the
  /// recorded launch's are, and other inputs are taken only while they are cheap, and only by
  /// `verify_on_all` and for rewritten code. Otherwise every verification takes all.
  CaptureBench(BenchOpener open, const CaptureSpec& capture, bool is_proved);

  /// Throws `Error` unless the recorded launch reproduces its output, and changes something on some
  /// input.
  void replay(Advice& advice);
  /// Adds those that the recorded launch itself can take, and counts them in `advice`. `replay` has
  /// done so, unless the kernel is proved and changes its recorded input.
  void add_other_inputs(Advice& advice);
  std::vector<Verdict> verify_on_all(std::span<const Launch> launches) {
    return verify_on(inputs_.size(), problem_, launches);
  }
  [[nodiscard]] const Launch& recorded() const { return problem_.baseline; }

  Target open() override { return inputs_.front()->open(); }
  /// Calls `replay`, unless that is done.
  Prepared prepare(const Problem& problem) override;
  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds) override;
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override;
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override;
  std::vector<Counters> count(const Problem& problem, std::span<const Launch> launches) override;
  RewriteOffer offer_rewrites(const Problem& /*problem*/) override {
    return inputs_.front()->offer_rewrites(problem_);
  }
  Disturbance disturbance() override { return inputs_.front()->disturbance(); }

 private:
  /// Keeps the input, and returns true, if the recorded launch passes verification on it.
  bool add_input(CaptureInput described);
  Flaw replay_recorded();
  std::vector<Verdict> verify_on(std::size_t inputs, const Problem& problem,
                                 std::span<const Launch> launches);
  [[nodiscard]] Problem recorded_problem(const Problem& asked) const;

  BenchOpener open_;
  std::vector<CaptureInput> others_;  // that are not added yet
  bool is_proved_;
  bool has_tolerance_;
  bool is_replayed_ = false;
  bool changes_nothing_ = false;  // on its recorded input
  std::vector<std::unique_ptr<Bench>> inputs_;
  Problem problem_;
  Prepared prepared_;
};

}  // namespace gridtune
