#include <bit>
#include <cmath>
#include <cstring>

#include "client/cli/text/advice_text.hpp"
#include "client/formats/capture/segments.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t base = 0x7f0000200000;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// One allocation of a pool: 16 floats, 16 small integers, and a pointer.
class Captures : public testing::Test {
 protected:
  [[nodiscard]] std::string written() const {
    std::string bytes;
    write_capture(capture_, [&bytes](std::string_view part) { bytes += part; });
    return bytes;
  }

  const std::string before_ = bytes_of(std::vector(16, 1.5F)) + bytes_of(std::vector(16, 9)) +
                              bytes_of(std::vector{base + 512});
  const std::string after_ = bytes_of(std::vector(16, 2.5F)) + before_.substr(64);
  Capture capture_{"_Z1kPf",
                   {"Card", 9, 0, 8},
                   {4, 64, 16},
                   {bytes_of(std::vector{base + 512, base + 576, base + 640})},
                   "cubin",
                   {"some PTX"},
                   {{base + 512, "", false, before_, after_}}};
};

TEST_F(Captures, ComeBackWhole) {
  const std::string bytes = written();
  const Capture read = read_capture(Archive{bytes});
  EXPECT_EQ(read.launch, capture_.launch);
  EXPECT_EQ(read.arguments, capture_.arguments);
  EXPECT_EQ(read.memory.at(0).before, before_);
  EXPECT_EQ(read.memory.at(0).after, after_);
  EXPECT_THAT(read.gaps(), ElementsAre(AddressRange{base, base + 512},
                                       AddressRange{base + 648, base + captured_page_bytes}));
}

TEST_F(Captures, GetOtherCallsWithTheirOwnPointers) {
  using Words = std::vector<std::uint64_t>;
  const auto arguments = [](const Words& words, short flag) {
    return std::vector{bytes_of(words), bytes_of(std::vector{flag})};
  };
  constexpr std::uint64_t x = base + 512;
  constexpr std::uint64_t y = base + 576;
  constexpr std::uint64_t other = 2 * base;
  capture_.arguments = arguments({x, y, 0, 7}, 1);
  CallSample sample;
  PointerHider pointers;
  for (const auto& call :
       {capture_.arguments, arguments({other, x, 0, 7}, 1), arguments({y, other, 0, 9}, 2),
        arguments({other, other, 0, 7}, 1), arguments({0, y, other, 7}, 1)}) {
    std::string packed = packed_call(call);
    pointers.hide(packed, [](std::uint64_t word) { return word >= base; });
    sample.offer(packed);
  }
  const ScratchFolder folder;
  const std::string path = std::string{folder.path()} + "/k.capture";
  replace_file(path, written());
  add_calls(path, sample);

  const std::string bytes = OpenFile{path}.read(SIZE_MAX);
  Archive{bytes}.verify();
  const auto calls = read_capture(Archive{bytes}).other_calls;
  ASSERT_THAT(calls,
              ElementsAre(arguments({x, y, 0, 9}, 2), arguments({x, x, 0, 7}, 1), testing::_));
  Words last;
  for_each_word(calls[2][0], [&last](std::uint64_t word) { last.push_back(word); });
  EXPECT_THAT(last, ElementsAre(0, y, testing::Gt(std::uint64_t{1} << 57U), 7));
  EXPECT_FALSE(with_scalars_of(std::string(8, 'x'), capture_.arguments));
}

TEST_F(Captures, ReadTheCallsOfFormat1) {
  const auto arguments = [](std::uint64_t first, std::uint64_t second, int count) {
    return std::vector{bytes_of(std::vector{first, second}), bytes_of(std::vector{count})};
  };
  capture_.arguments = arguments(base, base + 512, 7);
  const ScratchFolder folder;
  const std::string path = std::string{folder.path()} + "/k.capture";
  replace_file(path, written());
  append_part(path, "calls", R"({"calls":["00005e7a1d9df7ff00005e7a1d9df7ff0900000000000000"]})");
  const std::string bytes = OpenFile{path}.read(SIZE_MAX);
  EXPECT_THAT(read_capture(Archive{bytes}).other_calls, ElementsAre(arguments(base, base, 9)));
}

TEST(CallSamples, KeepEachWordsExtremesAndRareValuesBesideACounter) {
  const auto call = [](int step, int width) { return bytes_of(std::vector{step, width}); };
  const std::map<int, int> widths{{300, 96}, {500, 256}, {700, -1}};
  CallSample sample;
  for (int step = 0; step < 1000; ++step) {
    const int width = widths.contains(step) ? widths.at(step) : 2;
    const auto place = sample.offer(call(step, width));
    ASSERT_EQ(sample.calls().at(place.value()), call(step, width));
    ASSERT_FALSE(sample.offer(call(step, width)));
  }
  EXPECT_FALSE(sample.offer(call(600, 2)));
  EXPECT_FALSE(sample.offer(call(0, 2) + call(0, 2)));
  EXPECT_EQ(sample.calls().size(), CallSample::capacity);
  EXPECT_THAT(sample.calls(), testing::IsSupersetOf({call(0, 2), call(1, 2), call(300, 96),
                                                     call(500, 256), call(700, -1), call(999, 2)}));
}

TEST_F(Captures, AnyCutOrChangedByteIsNoticed) {
  const std::string whole = written();
  const auto load = [](const std::string& bytes) {
    return error_of([&] { Archive{bytes}.verify(); });
  };
  for (std::size_t at = 16; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 4;
    ASSERT_THAT(load(changed), HasSubstr("is damaged")) << at;
    ASSERT_THAT(load(whole.substr(0, at)), HasSubstr("is damaged")) << at;
  }
}

TEST_F(Captures, AreCutWhereArgumentsPointAndScrambledInKind) {
  std::vector<Segment> segments = segments_of(capture_);
  std::ranges::transform(segments, segments.begin(), with_guessed_type);
  ASSERT_EQ(segments.size(), 3U);
  EXPECT_EQ(segments[0].type, GRIDTUNE_F32);
  EXPECT_EQ(segments[1].type, GRIDTUNE_U32);
  std::array<float, 16> reals{};
  std::array<std::uint32_t, 16> indices{};
  std::memcpy(reals.data(), scrambled(capture_, segments[0]).data(), sizeof reals);
  std::memcpy(indices.data(), scrambled(capture_, segments[1]).data(), sizeof indices);
  EXPECT_THAT(reals, AllOf(testing::Contains(testing::Lt(0)), testing::Contains(testing::Gt(0))));
  EXPECT_THAT(indices, AllOf(testing::Each(testing::Le(9U)), testing::Contains(testing::Ne(9U))));
  EXPECT_EQ(scrambled(capture_, segments[2]), segments[2].before);
  Segment twin = segments[0];
  twin.address += 4096;
  EXPECT_NE(scrambled(capture_, twin), scrambled(capture_, segments[0]));
}

TEST_F(Captures, FloatsHaveNoToleranceBesideAHugeOneOrAnInteger) {
  const auto compared_with = [this](const std::string& last) {
    const std::string before = bytes_of(std::vector(100, 1.5F));
    const std::string after = before.substr(sizeof(float)) + last;
    capture_.arguments.clear();
    capture_.memory = {{base, "", false, before, after}};
    return with_guessed_type(segments_of(capture_).at(0)).compared;
  };
  EXPECT_EQ(compared_with(bytes_of(std::vector{-7.F})), GRIDTUNE_F32);
  EXPECT_EQ(compared_with(bytes_of(std::vector{1e4F})), GRIDTUNE_U32);
  EXPECT_EQ(compared_with(bytes_of(std::vector{1e30F})), GRIDTUNE_U32);
  EXPECT_EQ(compared_with(bytes_of(std::vector{42})), GRIDTUNE_U32);
  EXPECT_EQ(compared_with(bytes_of(std::vector{-42})), GRIDTUNE_U32);
}

TEST_F(Captures, PairsOf16BitFloatsHaveNoTolerance) {
  const auto compared_as = [this](auto bits_of) {
    std::vector<decltype(bits_of(0.F))> words;
    for (int i = 1; i <= 1000; ++i) {
      words.push_back(bits_of(std::sin(static_cast<float>(i))));
    }
    const std::string bytes = bytes_of(words);
    capture_.arguments.clear();
    capture_.memory = {{base, "", false, bytes, bytes}};
    return with_guessed_type(segments_of(capture_).at(0)).compared;
  };
  const auto bfloat16 = [](float value) {
    return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U);
  };
  const auto half_from_one_to_two = [](float value) {
    return static_cast<std::uint16_t>(0x3c00 + (1023 * std::abs(value)));
  };
  EXPECT_EQ(compared_as([](float value) { return value; }), GRIDTUNE_F32);
  EXPECT_EQ(compared_as(bfloat16), GRIDTUNE_U32);
  EXPECT_EQ(compared_as(half_from_one_to_two), GRIDTUNE_U32);
}

TEST(Surveys, MergeProcessesScaleSampledTimesAndWarn) {
  const ScratchFolder folder;
  for (int process = 0; process < 2; ++process) {
    const SurveyLog log{folder.path()};
    log.add_row(0, "_ZN2ns5lightIfEEvPT_", {10, 100});
    log.counts(0) = {.launches = 1, .timed = {1, 500}, .sm_count = 16};
    log.add_row(1, "heavy", {9999, 32});
    log.counts(1) = {.launches = 30, .timed = {10, 1500}, .sm_count = 16};
    log.note(1, {.obstacle = "it uses a texture"});
    const std::uint64_t second = log.write_call(log.write_call(0, 0, "another!"), 1, "in both.");
    const std::uint64_t end = log.write_call(second, 1, "replaced");
    EXPECT_EQ(log.write_call(second, 1, fmt::format("only in{}", process)), end);
  }
  const auto rows = cli::merge_rows(read_survey(folder.path()).rows);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].launches, 60U);
  EXPECT_DOUBLE_EQ(rows[0].share, 0.9);
  EXPECT_EQ(rows[0].obstacle(), "it uses a texture");
  EXPECT_THAT(rows[0].warnings, ElementsAre("very many tiny blocks"));
  EXPECT_THAT(rows[0].calls.calls(),
              testing::UnorderedElementsAre("in both.", "only in0", "only in1"));
  EXPECT_EQ(rows[1].kernel, "light<float>");
  EXPECT_THAT(rows[1].warnings,
              ElementsAre("the block is no multiple of 32", "the grid leaves 6 of 16 SMs empty"));
}

TEST(AdviceText, GivesTheLaunchTheContractTheSavingAndItsLimits) {
  const Contract inferred =
      complete(contract("").grid_stride().block_x(32, 512).default_block(64).default_grid(8));
  const Advice advice{.gain = Gain{{32, 256}, Policy::capped(256, 2), inferred, 250, 1000}};
  const std::string text = cli::advice_text(
      {{.kernel = "k\x1b",
        .launch = {8, 64},
        .launches = 4000,
        .time_ns = 4e6,
        .share = 0.5,
        .advice = advice,
        .expected_speed_up = 4},
       {.kernel = "other", .launch = {1, 1}, .facts = {.obstacle = "it is a cluster launch"}}});
  EXPECT_THAT(text, AllOf(HasSubstr("k\\x1b<<<32, 256>>>(...);  // at most 2 blocks for each SM"),
                          HasSubstr(".work(gridtune::per_thread().grid_stride()).block_x(32, "
                                    "512).default_block(64).default_grid(8);"),
                          HasSubstr("4.00x  3.00 ms"), HasSubstr("No launch is proved"),
                          testing::Not(HasSubstr("when replayed")),
                          HasSubstr("cannot be replayed: it is a cluster")));
}

TEST(AdviceText, NamesTheAxesThatStrideIfOthersDoNot) {
  Contract inferred = complete(contract(""));
  inferred.axes[1] = inferred.axes[0];
  inferred.axes[1].grid_stride = 1;
  const Advice advice{.gain = Gain{{{16, 4}, 256}, Policy::exact(256), inferred, 250, 1000}};
  EXPECT_THAT(cli::advice_text({{.kernel = "k", .launch = {{64, 4}, 64}, .advice = advice}}),
              HasSubstr("its loop strides by any grid in y alone"));
}

TEST(AdviceText, SaysWhichCallsAndLaunchesAGainIsNotFor) {
  const Advice advice{
      .inputs = 2,
      .unfit_calls = 3,
      .gain = Gain{{16, 256}, Policy::capped(256, 1), complete(contract("")), 250, 1000}};
  const std::string text = cli::advice_text({{.kernel = "k",
                                              .symbol = "k",
                                              .launch = {8, 64},
                                              .launches = 10,
                                              .time_ns = 90'000,
                                              .advice = advice},
                                             {.kernel = "k", .symbol = "k", .launch = {9, 64}}});
  EXPECT_THAT(text, AllOf(HasSubstr("at most 1 block for each SM"),
                          HasSubstr("k was also given 3 sets of arguments"),
                          HasSubstr("9.00 us a launch in the program and 1.00 us when replayed"),
                          HasSubstr("<<<16, 256>>> is to replace only <<<8, 64>>>"),
                          testing::Not(HasSubstr("scrambled"))));
}

}  // namespace
}  // namespace gridtune
