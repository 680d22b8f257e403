// The search's quality on the shipped recording, by regret on its held-out samples and by count.
#include <gtest/gtest.h>

#include "client/model/text.hpp"
#include "daemon/exchange/recording_file.hpp"
#include "tests/daemon/tuning/model_bench.hpp"

namespace gridtune {
namespace {

struct Quality {
  double mean_regret = 0;
  double share_evaluated = 0;
  std::vector<std::string> bad_picks;  ///< over both 5% and 0.15 us behind the best
};

Quality replay_all(std::optional<std::uint32_t> max_evaluations) {
  constexpr std::uint64_t seeds = 3;
  static const Recording recording = read_recording(OpenFile{SHIPPED_RECORDING});
  Quality quality;
  double cases = 0;
  double candidates = 0;
  for (const RecordedKernel& kernel : recording.kernels) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      ReplayBench bench{kernel, "shipped", seed};
      SweepPlan plan{.kernel = kernel.spec, .options = {.max_evaluations = max_evaluations}};
      for (const RecordedSize& recorded : kernel.sizes) {
        plan.sizes.push_back(recorded.size);
      }
      const Swept swept = sweep(bench, plan);
      EXPECT_EQ(swept.results.size(), kernel.sizes.size()) << kernel.spec.name;
      for (const Result& result : swept.results) {
        const double regret = held_out_regret(kernel, result).value();
        if (regret > 0.05 && regret * result.time_ns > 150) {
          quality.bad_picks.push_back(result.kernel + " at " + to_text(result.size));
        }
        quality.mean_regret += regret;
        quality.share_evaluated += result.evaluations;
        candidates += result.candidates;
        ++cases;
      }
    }
  }
  EXPECT_GE(cases, 9 * seeds);
  quality.mean_regret /= cases;
  quality.share_evaluated /= candidates;
  return quality;
}

TEST(SearchQuality, PicksAreWithinOnePercentFromPartOfTheSpace) {
  const Quality quality = replay_all(std::nullopt);
  EXPECT_LE(quality.mean_regret, 0.01);
  EXPECT_EQ(quality.bad_picks, std::vector<std::string>{});
  EXPECT_LE(quality.share_evaluated, 0.45);
}

// What a long kernel gets, so it guards the model that proposes candidates.
TEST(SearchQuality, TwoDozenEvaluationsComeClose) { EXPECT_LE(replay_all(24).mean_regret, 0.025); }

}  // namespace
}  // namespace gridtune
