// Advice on modelled captures, for which the truth is known.
#include <gmock/gmock.h>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "daemon/tuning/captures/advisor.hpp"

namespace gridtune {
namespace {

constexpr std::uint64_t items = 1 << 20;
constexpr Launch as_recorded{items / 64, 64};

using Rule = std::function<bool(const Launch&)>;

std::uint64_t threads_of(const Launch& launch) { return launch.blocks() * launch.block.volume(); }

const Rule covers_all = [](const Launch& launch) { return threads_of(launch) >= items; };
const Rule anything = [](const Launch&) { return true; };

/// One input. Each block costs something, and so does each stride, if the kernel has any.
class ModelInput final : public Bench {
 public:
  ModelInput(Rule looks_right, bool strides)
      : looks_right_(std::move(looks_right)), strides_(strides) {}

  Target open() override {
    return {.device = {.model = {"Model", 9, 0, 16},
                       .l2_bytes = 1 << 20,
                       .threads_per_sm = 2048,
                       .shared_bytes_per_sm = 1 << 16,
                       .max_shared_bytes = 1 << 16}};
  }
  Prepared prepare(const Problem& problem) override {
    return {verdict(problem.baseline), time(problem.baseline)};
  }
  std::vector<Timing> screen(const Problem& /*problem*/, std::span<const Launch> launches,
                             std::uint32_t /*warm_ups*/, std::uint32_t rounds) override {
    std::vector<Timing> timings;
    for (const Launch& launch : launches) {
      timings.push_back({.samples = std::vector(rounds, time(launch))});
    }
    return timings;
  }
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override {
    std::vector<Launch> launches;
    std::ranges::transform(bursts, std::back_inserter(launches), &Burst::launch);
    return screen(problem, launches, 0, rounds);
  }
  std::vector<Verdict> verify(const Problem& /*problem*/,
                              std::span<const Launch> launches) override {
    std::vector<Verdict> verdicts;
    std::ranges::transform(launches, std::back_inserter(verdicts),
                           std::bind_front(&ModelInput::verdict, this));
    return verdicts;
  }
  std::vector<Counters> count(const Problem& /*problem*/,
                              std::span<const Launch> /*launches*/) override {
    return {};
  }

 private:
  [[nodiscard]] Verdict verdict(const Launch& launch) const {
    return {.flaw = looks_right_(launch) ? Flaw::none : Flaw::unwritten, .buffer = "y"};
  }
  [[nodiscard]] double time(const Launch& launch) const {
    const double strides = strides_ ? 100.0 * items / static_cast<double>(threads_of(launch)) : 0;
    return 5000 + (10 * static_cast<double>(launch.blocks())) + strides;
  }

  Rule looks_right_;
  bool strides_;
};

Advice advice_on(const std::function<Rule(const CaptureInput&)>& rule_of,
                 const std::vector<CaptureInput>& others, bool strides, const Launch& present) {
  const CaptureSpec capture{.symbol = "k", .recorded = present, .other_inputs = others};
  CaptureBench bench{[&](const CaptureInput& input) {
                       return std::make_unique<ModelInput>(rule_of(input), strides);
                     },
                     capture, false};
  return advise({.kernel = {.name = "k", .capture = capture},
                 .target = bench.open(),
                 .by_experiment = true},
                bench)
      .advice;
}

/// The recorded input, and perhaps one that is scrambled.
Advice advice_on(const std::vector<Rule>& inputs, bool strides = false,
                 const Launch& present = as_recorded) {
  return advice_on(
      [&inputs](const CaptureInput& input) { return inputs.at(input.scrambled.size()); },
      std::vector(inputs.size() - 1, CaptureInput{{"y"}}), strides, present);
}

TEST(CaptureInputs, AreInTheJsonOfACaptureOnly) {
  EXPECT_FALSE(Json(KernelSpec{}).contains("capture.other_inputs"));
  const KernelSpec spec{.capture = {.symbol = "k", .other_inputs = {{{"x"}}, {.call = 0}}}};
  EXPECT_EQ(Json(spec).get<KernelSpec>().capture.other_inputs, spec.capture.other_inputs);
}

TEST(Inference, AnElementWiseKernelKeepsItsThreads) {
  const Advice advice = advice_on({covers_all});
  EXPECT_EQ(dump(advice.freedoms), dump(AllowedChanges{.block_with_threads_kept = true}));
  EXPECT_EQ(advice.gain.value().launch, (Launch{items / 1024, 1024}));
}

TEST(Inference, AnOutputThatWasRightBeforehandHidesNothing) {
  EXPECT_EQ(dump(advice_on({anything, covers_all}).freedoms),
            dump(AllowedChanges{.block_with_threads_kept = true}));
}

TEST(Inference, SkippedWorkThatNoInputShowsIsCaughtByItsTime) {
  const Advice advice = advice_on({anything});
  EXPECT_EQ(dump(advice.freedoms), dump(AllowedChanges{.block_with_threads_kept = true}));
  EXPECT_TRUE(covers_all(advice.gain.value().launch));
}

TEST(Inference, NorMayTheLargestBlockShrinkByLeavingSuchWorkOut) {
  const Advice advice = advice_on({anything}, false, {items / 1024, 1024});
  EXPECT_EQ(dump(advice.freedoms), dump(AllowedChanges{.block_with_threads_kept = true}));
}

TEST(Inference, AKernelThatStridesMayTakeFewerBlocksOrMore) {
  const Advice fewer = advice_on({anything}, true);
  EXPECT_EQ(dump(fewer.freedoms), dump(AllowedChanges{true, true, true}));
  EXPECT_LT(threads_of(fewer.gain.value().launch), items);
  EXPECT_GT(advice_on({anything}, true, {2, 1024}).gain.value().launch.blocks(), 2U);
}

TEST(Inference, OnlyTheFamilyOfBlocksThatPassesIsSwept) {
  const Advice advice = advice_on({[](const Launch& launch) {
    return covers_all(launch) && ((std::has_single_bit(launch.block.x) && launch.block.x <= 256) ||
                                  launch.block.x == 1024);
  }});
  EXPECT_EQ(advice.gain.value().launch.block, Dim3{256});
  EXPECT_NE(advice.gain->contract.flags & GRIDTUNE_POWERS_OF_TWO, 0U);
}

TEST(Inference, ABlockForEachRowKeepsItsGrid) {
  const Advice advice =
      advice_on({[](const Launch& launch) { return launch.grid == as_recorded.grid; }});
  EXPECT_EQ(dump(advice.freedoms), dump(AllowedChanges{.block_with_grid_kept = true}));
  EXPECT_FALSE(advice.gain);
}

TEST(Inference, DynamicSharedMemoryIsNeverLessThanEitherReadingNeeds) {
  const Launch advised =
      advice_on({covers_all}, false, {as_recorded.grid, 64, 256}).gain.value().launch;
  EXPECT_EQ(advised, (Launch{items / 1024, 1024, 4096}));
}

TEST(Inference, NorIsItWhereThereIsOnlyAWordForEachWarp) {
  const Launch advised =
      advice_on({covers_all}, false, {as_recorded.grid, 64, 2 * sizeof(float)}).gain.value().launch;
  EXPECT_EQ(advised.block, Dim3{1024});
  EXPECT_GE(advised.shared_bytes, 32 * sizeof(float));
}

TEST(Inference, ALaunchMustSuitTheProgramsOtherCallsEvenWhereItsDataHidesTheFault) {
  const auto rule_of = [](const CaptureInput& input) -> Rule {
    const auto scrambles = [&](const char* name) {
      return std::ranges::count(input.scrambled, name) != 0;
    };
    const bool is_scrambled = scrambles("x") && scrambles("y");
    if (scrambles("indices") || input.call == 0U || (input.call == 1U && is_scrambled)) {
      return [](const Launch&) { return false; };
    }
    const std::uint32_t widest = input.call == 2U && is_scrambled ? 256 : 1024;
    return
        [widest](const Launch& launch) { return covers_all(launch) && launch.block.x <= widest; };
  };
  const Advice advice =
      advice_on(rule_of, {{{"x"}}, {{"indices"}}, {{"y"}}, {.call = 0}, {.call = 1}, {.call = 2}},
                false, as_recorded);
  EXPECT_EQ(advice.gain.value().launch, (Launch{items / 256, 256}));
  EXPECT_EQ(advice.inputs, 4U);
  EXPECT_EQ(advice.other_calls, 2U);
  EXPECT_EQ(advice.unfit_calls, 1U);
}

TEST(Inference, NothingIsTriedUnlessTheRecordedLaunchReproducesItsOutput) {
  const Rule fails_as_recorded = [](const Launch& launch) { return launch != as_recorded; };
  EXPECT_THAT(
      [&] { advice_on({fails_as_recorded}); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("does not reproduce the recorded output")));
}

}  // namespace
}  // namespace gridtune
