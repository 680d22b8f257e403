#include <fmt/core.h>
#include <gmock/gmock.h>

#include "report_page.hpp"
#include "savings.hpp"

namespace gridtune::cli {
namespace {

using testing::HasSubstr;

constexpr Contract strided = complete(Contract{}.grid_stride());

KernelInfo kernel(const std::string& name, double time_ns, const std::string& device = "Card") {
  const Result winner{.size = 1000,
                      .range = {500, 2000},
                      .policy = Policy::exact(64),
                      .default_policy = Policy::exact(256),
                      .time_ns = time_ns,
                      .default_time_ns = 10'000};
  return {{name, strided}, "plugin", {{{{{device, 9, 0, 8}}}, strided, "", {winner}}}};
}

Demand asked(const std::string& name, Size size, std::uint64_t launches, std::uint64_t defaults) {
  return {.kernel = name,
          .contract_hash = fmt::format("{:016x}", contract_hash(strided)),
          .device = {"Card", 9, 0, 8},
          .size = size,
          .launches = launches,
          .default_launches = defaults};
}

TEST(Savings, CountOnlyLaunchesThatWereServedThisWinner) {
  Demand elsewhere = asked("dot", 1000, 7, 0);
  elsewhere.device.sm_count = 4;
  const Savings savings = estimate_savings(
      "dot", kernel("dot", 4000).devices.front(),
      {asked("dot", 900, 100, 30), asked("dot", 9000, 5, 5), asked("sum", 900, 9, 0), elsewhere});
  EXPECT_EQ(savings.launches, 105U);
  EXPECT_EQ(savings.tuned_launches, 70U);
  EXPECT_EQ(savings.saved_ns, 70 * 6000);
}

TEST(ReportPage, RanksByTimeSavedAndPutsReplaysLast) {
  const std::string page =
      report_page({.kernels = {kernel("replayed", 100, "replay:lab"), kernel("rare", 1000),
                               kernel("busy", 9000)},
                   .demand = {asked("rare", 1000, 10, 0), asked("busy", 1000, 1'000'000, 0)},
                   .show = [](const ShowRequest&) { return Shown{}; },
                   .history = [](const Selection&) { return std::vector<Tenure>{}; }});
  EXPECT_THAT(page, HasSubstr("#k0>busy<"));
  EXPECT_THAT(page, HasSubstr("#k1>rare<"));
  EXPECT_THAT(page, HasSubstr("#k2>replayed<"));
  EXPECT_THAT(page, HasSubstr("<b>1.00 s</b>GPU time saved"));
  EXPECT_THAT(page, HasSubstr("<b>10.0x</b>best speed-up"));
  EXPECT_THAT(page, HasSubstr("never served to a real GPU"));
}

}  // namespace
}  // namespace gridtune::cli
