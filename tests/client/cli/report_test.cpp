#include <fmt/core.h>
#include <gmock/gmock.h>

#include "client/cli/html/report_page.hpp"
#include "client/cli/text/listings.hpp"
#include "client/protocol/savings.hpp"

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
                   .history = [](const Selection&) { return std::vector<WinnerPeriod>{}; }});
  EXPECT_THAT(page, HasSubstr("#k0>busy<"));
  EXPECT_THAT(page, HasSubstr("#k1>rare<"));
  EXPECT_THAT(page, HasSubstr("#k2>replayed<"));
  EXPECT_THAT(page, HasSubstr("<b>1.00 s</b>GPU time saved"));
  EXPECT_THAT(page, HasSubstr("<b>10.0x</b>best speed-up"));
  EXPECT_THAT(page, HasSubstr("never served to a real GPU"));
  EXPECT_THAT(page, HasSubstr(">default: the time of the untuned launch (256 threads, exact)<"));
}

std::size_t count_of(const std::string& page, const std::string& part) {
  std::size_t count = 0;
  for (auto at = page.find(part); at != std::string::npos; at = page.find(part, at + 1)) {
    ++count;
  }
  return count;
}

TEST(ReportPage, HasARowForEveryWinnerAndAsksTheDaemonABoundedNumberOfTimes) {
  for (const auto& [kernels, sizes] : {std::pair{1, 1000}, {500, 2}}) {
    std::size_t shows = 0;
    std::size_t histories = 0;
    ReportSource source{.show =
                            [&shows](const ShowRequest& request) {
                              shows += request.alone ? 1 : 1000;
                              return Shown{};
                            },
                        .history =
                            [&histories](const Selection&) {
                              ++histories;
                              return std::vector<WinnerPeriod>{};
                            }};
    for (int i = 0; i < kernels; ++i) {
      auto& winners = source.kernels.emplace_back(kernel("k", 1000)).devices.front().winners;
      winners.resize(sizes, Result{winners.front()});
    }
    const std::string page = report_page(source);
    EXPECT_EQ(count_of(page, "<span>10.0x</span>"), 1000);
    EXPECT_EQ(count_of(page, "<a href=#k"), kernels);
    EXPECT_EQ(count_of(page, "<section id=k"), kernels);
    EXPECT_EQ(shows, 200);
    EXPECT_EQ(histories, std::min(kernels, 100));
  }
}

TEST(SummaryText, HasARowForEachKernelAndDevice) {
  const SummaryRow tuned{.kernel = "dot",
                         .plugin = "blas",
                         .device = "Card",
                         .winners = 3,
                         .stale = 2,
                         .disturbed = 1,
                         .range = {1 << 19, 1 << 23},
                         .best_speed_up = 20};
  const std::string text = summary_text({{{strided}, {tuned, {.kernel = "sum"}}}});
  EXPECT_THAT(text, HasSubstr("dot     blas    1-D, grid-stride      3  2^19 to 2^23          "
                              "20.0x  Card    2 stale, 1 disturbed\n"));
  EXPECT_THAT(text, HasSubstr("sum     -       1-D, grid-stride      0  not tuned\n"));
  EXPECT_THAT(summary_text({{{strided}, {{.kernel = "tan", .suspended = 4}}}}),
              HasSubstr("4  suspended until checked\n"));
}

}  // namespace
}  // namespace gridtune::cli
