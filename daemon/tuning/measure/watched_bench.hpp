// A bench that looks after each request whether the GPU was its alone, and acts if it was not.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

/// As a clause: "another program is using the GPU".
std::string_view describe(Disturbance disturbance);

class WatchedBench final : public Bench {
 public:
  /// One that `yields` keeps its requests short, and throws `GpuTaken` at the first disturbance.
  /// Any other drops disturbed samples and times again, a few times, before it makes do.
  WatchedBench(Bench& bench, bool yields) : bench_(&bench), yields_(yields) {}

  Target open() override { return bench_->open(); }
  Prepared prepare(const Problem& problem) override;
  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds) override;
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override;
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override;
  std::vector<Counters> count(const Problem& problem, std::span<const Launch> launches) override {
    return bench_->count(problem, launches);
  }
  RewriteOffer offer_rewrites(const Problem& problem) override {
    return bench_->offer_rewrites(problem);
  }
  /// What has spoilt samples that were handed out since this was last asked.
  Disturbance disturbance() override;

 private:
  template <class Item, class Call>
  auto yielding(std::span<const Item> items, double launches_each, Call call);
  template <class Item, class Call>
  std::vector<Timing> timed(std::span<const Item> items, double launches_each, Call call);
  void yield_if_disturbed();

  Bench* bench_;
  bool yields_;
  double launch_ns_ = 0;                     // the longest of any problem so far
  Disturbance spoilt_ = Disturbance::none;   // since `disturbance`
  Disturbance lasting_ = Disturbance::none;  // what outlasted all retries, until a look finds none
};

}  // namespace gridtune
