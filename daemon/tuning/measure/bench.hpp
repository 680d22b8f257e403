// Whatever can time and verify launches of one kernel: a GPU worker, or a recording.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/model/batch.hpp"
#include "client/model/error.hpp"

namespace gridtune {

/// One request failed. The bench stays usable.
class BenchError : public Error {
 public:
  using Error::Error;
};

/// A batch ended its worker, and any of its launches may be to blame.
class BenchFault : public BenchError {
 public:
  BenchFault(Outcome outcome, const std::string& detail, bool outside = false)
      : BenchError("{}", detail), outcome_(outcome), outside_(outside) {}

  /// `crashed` or `hung`.
  [[nodiscard]] Outcome outcome() const { return outcome_; }
  /// It faulted only with its buffers flush against an unmapped page.
  [[nodiscard]] bool outside() const { return outside_; }

 private:
  Outcome outcome_;
  bool outside_;
};

/// The size may do another time: it does not fit in memory, or the GPU is busy, or the recording
/// does not have it.
class SizeUnavailable : public BenchError {
 public:
  using BenchError::BenchError;
};

/// The plugin or the driver turned the request down, for example for a mistake in the arguments.
class BenchRefusal : public BenchError {
 public:
  using BenchError::BenchError;
};

/// A sweep that `yields` was disturbed. The current size is dropped, and can be tuned later.
class GpuTaken : public Error {
 public:
  using Error::Error;
};

/// Any call may throw a `BenchError`. Any other exception, such as a cancellation or a
/// missing GPU, ends the sweep. Answers come in the order of the launches, one for each.
class Bench {
 public:
  Bench() = default;
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  virtual ~Bench() = default;

  virtual Target open() = 0;

  /// Fills the buffers, computes the reference and verifies the baseline. A bench holds one
  /// problem at a time, so turning to another has this cost again.
  virtual Prepared prepare(const Problem& problem) = 0;

  /// Each launch `warm_ups` times, then `rounds` times with a sample from CUPTI for each.
  virtual std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                                     std::uint32_t warm_ups, std::uint32_t rounds) = 0;

  /// One sample of every burst in turn, `rounds` times over, with the profiler off.
  virtual std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                                    std::uint32_t rounds) = 0;

  virtual std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) = 0;

  virtual std::vector<Counters> count(const Problem& problem, std::span<const Launch> launches) = 0;

  /// Which rewrites a problem of this kernel may name.
  virtual RewriteOffer offer_rewrites(const Problem& /*problem*/) { return {"it has no PTX"}; }

  /// What else has happened on the device since this was last asked.
  virtual Disturbance disturbance() { return Disturbance::none; }
};

/// Opens a bench on a capture or a call, with this input.
using BenchOpener = std::function<std::unique_ptr<Bench>(const CaptureInput&)>;

}  // namespace gridtune
