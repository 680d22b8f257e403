#include <gmock/gmock.h>

#include <algorithm>

#include <gridtune/plan.hpp>

#include "client/cli/text/export_formats.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/show_text.hpp"
#include "client/cli/text/text_table.hpp"

namespace gridtune::cli {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

Result winner(Size size = 1 << 20) {
  return {.kernel = "dot",
          .device = "Card",
          .size = size,
          .range = {size.x / 2, size.x * 2},
          .policy = Policy::capped(128, 4),
          .default_policy = Policy::exact(256),
          .time_ns = 2000,
          .default_time_ns = 10000};
}

JobReport report_of(std::vector<Result> results) {
  return {
      .job = {.id = 7, .state = JobState::done}, .device = "Card", .results = std::move(results)};
}

TEST(TextTable, AlignsByCharactersAndDropsEmptyColumns) {
  TextTable table{{{"name"}, {"unused"}, {"n", Align::right}}};
  table.add({"größer", "", "1"});
  table.add({"a", "", "100"});
  EXPECT_EQ(table.text(),
            "name      n\n"
            "größer    1\n"
            "a       100\n");
}

TEST(TextTable, KeepsEscapesFromTheTerminal) {
  TextTable table{{{""}}};
  table.add({"a\x1b[2J\nb"});
  EXPECT_EQ(table.text(), "a\\x1b[2J\\x0ab\n");
}

TEST(Report, GivesTheWinnerBothTimesTheSpeedUpAndTheRange) {
  EXPECT_EQ(results_text({winner()}),
            "kernel  size  winner                       time  default  speed-up  served for\n"
            "dot     2^20  128 threads, 4 blocks/SM  2.00 us  10.0 us     5.00x  2^19 to 2^21\n"
            "\n"
            "default: the time of the untuned launch (256 threads, exact)\n"
            "exact: a grid with just enough blocks to cover the size\n");
}

TEST(Report, GivesTheBandwidthAndExplainsAShareAboveThePeak) {
  Result result = winner();
  result.moved_bytes = 3'000'000;
  EXPECT_THAT(results_text({result}),
              AllOf(HasSubstr("5.00x  1500  2^19"), Not(HasSubstr("peak"))));
  result.peak_gb_per_s = 2000;
  EXPECT_THAT(results_text({result}),
              AllOf(HasSubstr("speed-up  GB/s  peak  served"), HasSubstr("5.00x  1500   75%  2^19"),
                    HasSubstr("of the 2000 GB/s"), Not(HasSubstr("L2"))));
  result.peak_gb_per_s = 1000;
  EXPECT_THAT(results_text({result}), AllOf(HasSubstr("150%"), HasSubstr("\nabove 100%: ")));
  result.fits_in_l2 = true;
  EXPECT_THAT(results_text({result}),
              AllOf(HasSubstr("2^21  in L2\n"), HasSubstr("\nin L2: "), Not(HasSubstr("above"))));
}

TEST(Report, NamesEachKernelsDefaultWhereTheyDiffer) {
  Result other = winner();
  other.kernel = "gelu";
  other.default_policy = Policy::capped(64, 2);
  EXPECT_THAT(
      results_text({winner(), other}),
      AllOf(HasSubstr("default of dot: the time of the untuned launch (256 threads, exact)"),
            HasSubstr("default of gelu: the time of the untuned launch (64 threads, 2 b")));
}

TEST(Report, ClaimsNoSpeedUpForTheDefault) {
  Result result = winner();
  result.decision = Decision::default_is_best;
  result.default_time_ns = 2040;
  EXPECT_THAT(
      results_text({result}),
      AllOf(HasSubstr("your default is already as fast as anything"), Not(HasSubstr("1.02x"))));
}

TEST(Report, ClaimsNoSpeedUpWithoutATimeForTheDefault) {
  Result result = winner();
  result.default_time_ns.reset();
  EXPECT_FALSE(speed_up(result));
  EXPECT_THAT(results_text({result}), Not(HasSubstr("already as fast")));
}

TEST(Report, MarksEachRowAndExplainsOnce) {
  Result result = winner();
  result.decision = Decision::kept_incumbent;
  result.ties = 3;
  result.bit_identical = false;
  result.cache = CacheMode::cold;
  result.timer = Timer::events;
  JobReport report = report_of({result, result});
  report.notes = {"two candidates crashed", "counters were denied"};
  const std::string text = report_text(report);
  EXPECT_EQ(occurrences(text, "3 ties, kept, rounding differs, cold, events"), 2);
  EXPECT_THAT(text, HasSubstr("served for    notes\n"));
  EXPECT_EQ(occurrences(text, "not bit-identical"), 1);
  EXPECT_EQ(occurrences(text, "two candidates crashed"), 1);
  EXPECT_EQ(occurrences(text, "counters were denied"), 1);
}

TEST(Report, GroupsFailuresByCause) {
  JobReport report = report_of({});
  report.failures = {{"dot", Size{10}, "no memory", true},
                     {"dot", Size{20}, "no memory", true},
                     {"gelu", std::nullopt, "its default is wrong"}};
  EXPECT_EQ(report_text(report),
            "deferred: dot at 10, 20: no memory\n"
            "failed: gelu: its default is wrong\n");
}

TEST(Report, IsAnErrorOnlyIfTheJobFailedOrWasCancelled) {
  JobReport report = report_of({});
  for (const JobState state : {JobState::queued, JobState::running, JobState::done}) {
    report.job.state = state;
    EXPECT_EQ(report_error(report), "");
  }
  for (const JobState state : {JobState::failed, JobState::cancelled}) {
    report.job.state = state;
    EXPECT_THAT(report_error(report), HasSubstr(state_word(state)));
  }
}

TEST(Report, LabelsAReplayWithItsCardEvaluationsAndRegret) {
  Result result = winner();
  result.device = "replay:lab";
  result.evaluations = 40;
  result.candidates = 400;
  result.regret = 0.012;
  JobReport report = report_of({result});
  report.device = result.device;
  report.recorded_on = "Card";
  EXPECT_THAT(report_text(report),
              AllOf(HasSubstr("replay:lab (replayed; recorded on Card)"), HasSubstr("40/400"),
                    HasSubstr("1.2%"), HasSubstr("\nregret: how much slower")));
}

TEST(ProgressLine, NeverFillsTheTerminalsWidth) {
  const Progress progress{1, 0.5, "größer at 2^22\n"};
  for (std::size_t columns = 1; columns < 80; ++columns) {
    EXPECT_LT(text_width(progress_line(progress, columns)), columns);
  }
  EXPECT_EQ(progress_line(progress, 42), "[#######       ]  50% größer at 2^22\\x0a");
}

class Show : public testing::Test {
 protected:
  Show() {
    shown.spec.name = "dot";
    shown.served.contract = complete(Contract{}.grid_stride().blocks({64, 128, 256}));
    shown.served.target.device = {.model = {"Card", 9, 0, 10}, .max_shared_bytes = 48 << 10};
    shown.result = winner();
  }

  Measurement& measure(const Policy& policy, std::vector<double> screening,
                       std::vector<double> bursts = {}) {
    Launch launch;
    const Plan plan{shown.served.contract, policy, limits_of(shown.served.target)};
    EXPECT_EQ(plan.launch(shown.result.size, launch), Refusal::none);
    return shown.measurements.emplace_back(Measurement{.policy = policy,
                                                       .launch = launch,
                                                       .screening = std::move(screening),
                                                       .bursts = std::move(bursts)});
  }

  void fail(const Policy& policy, Outcome outcome, const std::string& detail) {
    Measurement& failed = measure(policy, {});
    failed.outcome = outcome;
    failed.detail = detail;
  }

  void measure_a_sweep() {
    measure(Policy::capped(128, 4), {4000}, {1990, 2000, 9000});
    measure(Policy::exact(256), {20000}, {10000});
    measure(Policy::capped(64, 4), {4300});
    measure(Policy::capped(64, 0.5), {5000});
    measure(Policy::capped(256, 4), {7000});
    fail(Policy::exact(64), Outcome::crashed, "illegal address");
  }

  Shown shown;
};

TEST_F(Show, StaleAndDisturbedWinnersAreMarkedWhereverTheyAppear) {
  measure_a_sweep();
  shown.result.stale = true;
  shown.served.winners = {shown.result, winner(1 << 22), winner(1 << 24)};
  shown.served.winners[1].stale = true;
  shown.served.winners[2].disturbed = true;
  const auto marked = AllOf(HasSubstr("2^21  stale\n"), HasSubstr("2^25  disturbed\n"),
                            HasSubstr("another driver"), HasSubstr("busy or throttled"));
  EXPECT_THAT(report_text(report_of(shown.served.winners)), marked);
  EXPECT_THAT(show_text(shown, {}), marked);
  const std::vector<KernelInfo> kernels{{shown.spec, "blas", {shown.served}}};
  EXPECT_THAT(winners_csv(kernels),
              AllOf(HasSubstr(",pinned,stale,disturbed,parameters,gb_per_s,"
                              "share_of_peak,fits_in_l2,default_is_assumed\r\n"),
                    HasSubstr(",false,true,false,,,,false,false\r\n"),
                    testing::EndsWith(",false,false,true,,,,false,false\r\n")));
  EXPECT_THAT(measurements_csv(shown),
              AllOf(HasSubstr(",outcome,detail,stale,disturbed,parameters\r\n"),
                    HasSubstr(",crashed,illegal address,true,false,\r\n")));
}

TEST_F(Show, DrawsAMapThatNeedsNoColour) {
  measure_a_sweep();
  EXPECT_EQ(heat_map(surface_of(shown), {}),
            "         grid cap, in blocks per SM\n"
            "threads 0.5   4 exact      best\n"
            "     64  ++  **    XX   2.15 us\n"
            "    128   . [##]    .   2.00 us\n"
            "    256   .  ==   (--)  3.50 us\n"
            "\n"
            "## within 3%  ** 10%  ++ 30%  == 2x of the best  -- slower\n"
            "[] winner  () default  XX failed   . not measured\n");
}

TEST_F(Show, ColourAddsNothingButEscapes) {
  measure_a_sweep();
  const std::string plain = heat_map(surface_of(shown), {.unicode = true});
  std::string coloured = heat_map(surface_of(shown), {.colour = true, .unicode = true});
  EXPECT_NE(coloured, plain);
  for (std::size_t at = 0; (at = coloured.find('\x1b')) != std::string::npos;) {
    coloured.erase(at, coloured.find('m', at) + 1 - at);
  }
  EXPECT_EQ(coloured, plain);
}

TEST_F(Show, ACapThatIsNotReachedHasTheExactLaunchsTime) {
  shown.result.size = 10240;  // 40 blocks of 256 threads, which is 4 per SM
  measure(Policy::capped(128, 4), {}, {2000});
  measure(Policy::exact(256), {}, {3000});
  const Surface surface = surface_of(shown);
  ASSERT_THAT(surface.columns, ElementsAre("4", "exact"));
  EXPECT_EQ(surface.rows.at(2).cells[0].time_ns, 3000);
  EXPECT_EQ(surface.rows.at(1).cells[1].kind, CellKind::not_measured);
}

TEST_F(Show, ADefaultWithAFixedGridHasItsOwnColumn) {
  shown.result.default_policy = {256, Strategy::fixed_grid, 0, {1000, 0, 0}};
  measure(shown.result.default_policy, {}, {3000});
  const Surface surface = surface_of(shown);
  ASSERT_EQ(surface.columns.back(), "default");
  EXPECT_TRUE(surface.rows.at(2).cells.back().is_default);
  EXPECT_EQ(surface.rows.at(2).cells.back().time_ns, 3000);
}

TEST_F(Show, AnExactOnlyKernelIn2DHasBlockXAgainstBlockY) {
  shown.served.contract =
      complete(Contract{}.work(per_thread(), per_thread()).blocks({{16, 16}, {32, 4}, {32, 16}}));
  shown.result.size = {1920, 1080};
  shown.result.policy = Policy::exact({32, 4});
  shown.result.default_policy = Policy::exact({16, 16});
  measure(shown.result.policy, {}, {2000});
  measure(shown.result.default_policy, {}, {3000});
  EXPECT_THAT(heat_map(surface_of(shown), {}), HasSubstr("         block x\n"
                                                         "block y  16  32      best\n"
                                                         "      4     [##]  2.00 us\n"
                                                         "     16 (==)  .   3.00 us\n"));
}

TEST_F(Show, ManyShapesAreCutToAScreenThatKeepsWinnerAndDefault) {
  shown.served.contract =
      complete(Contract{}.work(per_thread(), per_thread(), per_thread()).grid_stride());
  shown.result.size = {256, 256, 256};
  shown.result.policy = Policy::capped({32, 4, 2}, 4);
  shown.result.default_policy = Policy::exact({8, 8, 4});
  for (const Dim3 block : candidate_blocks(shown.served.contract, max_block_threads)) {
    measure(Policy::exact(block), {block == Dim3{8, 8, 4} ? 9e9 : 1000.0 + block.x});
  }
  const std::string map = heat_map(surface_of(shown), {});
  EXPECT_LE(occurrences(map, "\n"), 40);
  EXPECT_THAT(map, AllOf(HasSubstr("32x4x2"), HasSubstr("(--)"), HasSubstr("slower rows")));
}

TEST_F(Show, SaysWhyLargerBlocksAreLeftOut) {
  shown.served.contract = complete(Contract{}.grid_stride());
  FunctionInfo& function = shown.served.target.function;
  EXPECT_THAT(show_text(shown, {}), Not(HasSubstr("Left out")));
  function = {.registers = 150, .max_threads = 384};
  EXPECT_THAT(show_text(shown, {}), HasSubstr("above 384 threads, the limit set by 150 registers"));
  function = {.registers = 32, .max_threads = 128};
  EXPECT_THAT(show_text(shown, {}), HasSubstr("above 128 threads, the limit set by the kernel's "
                                              "launch bounds"));
}

TEST_F(Show, GroupsFailedCandidatesByReason) {
  fail(Policy::capped(64, 1), Outcome::crashed, "illegal address");
  fail(Policy::capped(64, 2), Outcome::crashed, "illegal address");
  fail(Policy::capped(128, 2), Outcome::wrong, "y[3] is 2");
  EXPECT_THAT(show_text(shown, {}), HasSubstr("2 candidates crashed:\n"
                                              "  <<<10, 64>>>, <<<20, 64>>>: illegal address\n"
                                              "1 candidate gave a wrong result:\n"
                                              "  <<<20, 128>>>: y[3] is 2\n"));
}

TEST(Counters, NameWhatLimitsTheKernel) {
  EXPECT_THAT(limit_sentence({91, 20, 80, 5}, 1e5),
              AllOf(HasSubstr("Memory bandwidth"), HasSubstr("91%"), HasSubstr("nothing left")));
  EXPECT_THAT(limit_sentence({20, 85, 80, 5}, 1e5), HasSubstr("fewer instructions"));
  EXPECT_THAT(limit_sentence({65, 20, 80, 5}, 1e5), HasSubstr("little left"));
  EXPECT_THAT(limit_sentence({5, 5, 10, 50}, 1500), HasSubstr("cost of a launch"));
  EXPECT_THAT(limit_sentence({20, 20, 15, 5}, 1e5), HasSubstr("15% occupancy"));
  EXPECT_THAT(limit_sentence({5, 30, 80, 97}, 1e5), HasSubstr("from L2"));
  EXPECT_THAT(limit_sentence({30, 30, 80, 20}, 1e5), HasSubstr("access patterns"));
}

TEST(Counters, AreGivenForWinnerAndDefault) {
  Result result = winner();
  EXPECT_EQ(counters_text(result), "");
  result.counters = {91, 20, 80, 5};
  result.default_counters = {31, 12, 88, 6};
  EXPECT_THAT(counters_text(result),
              AllOf(testing::ContainsRegex("winner +91.0% +20.0% +80.0% +5.0%"),
                    testing::ContainsRegex("default +31.0% +12.0% +88.0% +6.0%")));
}

}  // namespace
}  // namespace gridtune::cli
