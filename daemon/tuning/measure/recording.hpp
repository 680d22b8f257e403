// An exhaustive sweep, kept so that the search can run again without a GPU.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "client/model/model.hpp"
#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

struct RecordedSize {
  Size size;
  std::vector<Measurement> measurements;
};

struct RecordedKernel {
  KernelSpec spec;
  Target target;
  CacheMode cache = CacheMode::warm;
  std::vector<RecordedSize> sizes;
};

struct Recording {
  std::vector<RecordedKernel> kernels;
};

/// Answers from the screening and burst samples, for the recorded sizes only.
class ReplayBench final : public Bench {
 public:
  /// Its device is "replay:`name`". `kernel` outlives the bench; `seed` draws among samples.
  ReplayBench(const RecordedKernel& kernel, std::string name, std::uint64_t seed);

  Target open() override;
  Prepared prepare(const Problem& problem) override;
  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds) override;
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override;
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override;
  std::vector<Counters> count(const Problem& problem, std::span<const Launch> launches) override;

 private:
  [[nodiscard]] const Measurement* find(const Size& size, const Launch& launch) const;
  Timing draw(const Size& size, const Launch& launch, std::vector<double> Measurement::* samples,
              std::uint32_t rounds);

  const RecordedKernel* kernel_;
  std::string name_;
  std::uint64_t seed_;
  std::map<const std::vector<double>*, std::size_t> drawn_;
};

/// How much slower the result's launch is than the best, on samples that no search sees.
std::optional<double> held_out_regret(const RecordedKernel& kernel, const Result& result);

}  // namespace gridtune
