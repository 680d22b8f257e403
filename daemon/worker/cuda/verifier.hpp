// Decides whether launches compute what the reference does, and stay inside their buffers.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "batch.hpp"
#include "workload.hpp"

namespace gridtune::worker {

class Verifier {
 public:
  /// Loads the workload and verifies its baseline.
  explicit Verifier(Workload& workload);

  [[nodiscard]] const Prepared& prepared() const { return prepared_; }
  std::vector<Verdict> verify(std::span<const Launch> launches);

 private:
  Verdict verify_baseline();
  Verdict examine_reference();
  void run_flush(std::span<const Launch> launches, std::span<Verdict> verdicts);
  std::vector<Verdict> run(std::span<const Launch> launches, Placement placement);
  std::vector<Verdict> run_together(std::span<const Candidate> batch);
  void enqueue_comparison(const Declaration& declared, std::uint64_t findings);
  void widen_scales();
  [[nodiscard]] bool needs_wider_scale(const Verdict& verdict) const;
  void demand_bit_exact(Verdict& verdict) const;

  Workload& workload_;
  Workload::Reference reference_ = Workload::Reference::plugin_or_baseline;
  std::map<std::uint32_t, double> least_scales_;  ///< by buffer id
  bool widened_ = false;
  Prepared prepared_;
};

}  // namespace gridtune::worker
