// Decides whether launches compute what the reference does, and stay inside their buffers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/model/batch.hpp"
#include "daemon/worker/cuda/sensitivity.hpp"
#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

class Verifier {
 public:
  /// Loads the workload and verifies its baseline.
  explicit Verifier(Workload& workload);

  [[nodiscard]] const Prepared& prepared() const { return prepared_; }
  std::vector<Verdict> verify(std::span<const Launch> launches);

 private:
  /// The first bad element of a launch, where it is a finite float that rounding might explain.
  struct Deviation {
    std::uint32_t buffer = 0;  ///< an id
    std::uint64_t index = 0;
    double actual = 0;
    double expected = 0;
    double before = 0;
  };

  struct Comparison {
    Verdict verdict;
    std::optional<Deviation> deviation;
  };

  Verdict verify_baseline(Workload::Reference reference);
  Comparison examine_reference();
  void run_flush(std::span<const Launch> launches, std::span<Verdict> verdicts);
  std::vector<Verdict> run(std::span<const Launch> launches, Placement placement);
  std::vector<Verdict> allow_for_rounding(std::span<const Launch> launches, Placement placement,
                                          std::vector<Comparison> comparisons);
  std::vector<Comparison> run_together(std::span<const Candidate> batch);
  void enqueue_comparison(const Declaration& declared, std::uint64_t findings);
  [[nodiscard]] Comparison compare(const Declaration& declared,
                                   std::span<const Finding> findings) const;
  [[nodiscard]] Tolerance tolerance_of(const Buffer& output) const;
  [[nodiscard]] bool may_be_rounding(const Deviation& deviation) const;
  void demand_bit_exact(Verdict& verdict) const;

  Workload& workload_;
  std::optional<Sensitivity> sensitivity_;  // of the reference that is loaded
  Prepared prepared_;
};

}  // namespace gridtune::worker
