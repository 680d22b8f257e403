#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "client/model/advice.hpp"
#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

/// A capture on all of its inputs. It times on the recorded one, and verifies on each. Some have a
/// part scrambled, so that skipped work shows even where an output was right beforehand. Others
/// have the scalars of the program's other calls.
class CaptureBench final : public Bench {
 public:
  /// Opens the input with these of the capture's parameters; with none, the recorded one.
  using Opener = std::function<std::unique_ptr<Bench>(const Parameters&)>;

  CaptureBench(Opener open, std::vector<std::string> parameters, const Launch& recorded);

  /// Adds the other inputs that the recorded launch itself can take, and counts them in `advice`.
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
  /// Returns whether the recorded launch can take it.
  bool add_input(const Parameters& parameters);
  [[nodiscard]] Problem recorded_problem(const Problem& asked) const;

  Opener open_;
  std::vector<std::string> parameters_;
  std::vector<std::unique_ptr<Bench>> inputs_;
  Problem problem_;
  Prepared prepared_;
};

}  // namespace gridtune
