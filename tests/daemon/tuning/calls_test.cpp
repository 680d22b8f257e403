// Which builds of a call count as right, and which configurations a search proposes.
#include <gmock/gmock.h>

#include <set>

#include "daemon/tuning/calls/consensus.hpp"
#include "daemon/tuning/calls/proposals.hpp"

namespace gridtune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each letter is a build's output. A '!' crashes, a '>' writes past the end of an array, and a
/// '0' writes only zeros.
class LetteredBench final : public Bench {
 public:
  LetteredBench(std::string outputs, char expected, bool has_zeros)
      : outputs_(std::move(outputs)), expected_(expected), has_zeros_(has_zeros) {}

  Prepared prepare(const Problem& problem) override {
    Verdict own = verify(problem, {&problem.baseline, 1}).front();
    own.flaw = output_of(problem.baseline) == '0' ? Flaw::no_output : own.flaw;
    return {.baseline = own, .zero_inputs = std::vector<std::string>(has_zeros_ ? 1 : 0)};
  }
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override {
    const char reference = expected_ != 0 ? expected_ : output_of(problem.baseline);
    std::vector<Verdict> verdicts;
    for (const Launch& launch : launches) {
      const char output = output_of(launch);
      if (output == '!') {
        throw BenchFault(Outcome::crashed, "an illegal address");
      }
      const Flaw flaw = output == reference ? Flaw::none : Flaw::wrong_value;
      verdicts.push_back({.flaw = output == '>' ? Flaw::wrote_outside : flaw,
                          .buffer = "y",
                          .expected = {reference},
                          .actual = {output}});
    }
    return verdicts;
  }
  Target open() override { return {}; }
  std::vector<Timing> screen(const Problem&, std::span<const Launch>, std::uint32_t,
                             std::uint32_t) override {
    return {};
  }
  std::vector<Timing> burst(const Problem&, std::span<const Burst>, std::uint32_t) override {
    return {};
  }
  std::vector<Counters> count(const Problem&, std::span<const Launch>) override { return {}; }

 private:
  [[nodiscard]] char output_of(const Launch& launch) const {
    return outputs_.at(build_of_launch(launch));
  }

  std::string outputs_;
  char expected_;
  bool has_zeros_;
};

/// With `scrambled`, an input is all zeros, and those are the outputs on random values.
Consensus consensus_of(const std::string& outputs, char expected = 0,
                       CallPurpose purpose = CallPurpose::search,
                       const std::string& scrambled = "") {
  Call call{.purpose = purpose, .arrays = {{}}};
  for (std::int64_t i = 0; i < std::ssize(outputs); ++i) {
    call.builds.push_back({.parameters = {{"N", i}}});
  }
  if (expected != 0) {
    call.arrays[0].expected = 0;
  }
  const auto open = [&](const CaptureInput& input) {
    return input.scrambled.empty()
               ? std::make_unique<LetteredBench>(outputs, expected, !scrambled.empty())
               : std::make_unique<LetteredBench>(scrambled, 0, false);
  };
  return find_consensus(call, open, {});
}

TEST(Consensus, TheLargestGroupIsRightWhereverItStands) {
  EXPECT_THAT(consensus_of("baa").right, ElementsAre(1, 2));
  EXPECT_THAT(consensus_of("aba").right, ElementsAre(0, 2));
  EXPECT_THAT(consensus_of("bbcaaa").right, ElementsAre(3, 4, 5));
  const Measurement first = consensus_of("baa").measurements[0];
  EXPECT_EQ(first.outcome, Outcome::wrong);
  EXPECT_THAT(first.detail, HasSubstr("2 configurations that agree"));
}

TEST(Consensus, ATieHasNoWinner) {
  for (const char* outputs : {"ab", "abab", "abcdefg"}) {
    const Consensus found = consensus_of(outputs);
    EXPECT_THAT(found.right, IsEmpty()) << outputs;
    EXPECT_THAT(found.problem, HasSubstr("disagree")) << outputs;
  }
}

TEST(Consensus, AFaultyBuildFailsAloneAndHasNoVote) {
  const Consensus found = consensus_of("!>>a!");
  EXPECT_THAT(found.right, ElementsAre(3));
  std::vector<Outcome> outcomes;
  std::ranges::transform(found.measurements, std::back_inserter(outcomes), &Measurement::outcome);
  using enum Outcome;
  EXPECT_THAT(outcomes, ElementsAre(crashed, wrong, wrong, ok, crashed));
}

TEST(Consensus, ExpectedOutputsOverruleAMajority) {
  EXPECT_THAT(consensus_of("bbab", 'a').right, ElementsAre(2));
  EXPECT_THAT(consensus_of("bb", 'a').problem, HasSubstr("no configuration can be verified"));
}

TEST(Consensus, NewBuildsCannotOutvoteAnEarlierWinner) {
  EXPECT_THAT(consensus_of("abb", 0, CallPurpose::race).right, ElementsAre(0));
  EXPECT_THAT(consensus_of("aabbbb", 0, CallPurpose::resume).right, ElementsAre(0, 1));
}

TEST(Consensus, InputsOfZerosHideNoMistake) {
  constexpr CallPurpose search = CallPurpose::search;
  EXPECT_THAT(consensus_of("100", 0, search, "baa").right, ElementsAre(1, 2));
  EXPECT_THAT(consensus_of("ccc", 0, search, "baa").right, ElementsAre(1, 2));
  EXPECT_THAT(consensus_of("cccd", 'c', search, "baaa").right, ElementsAre(1, 2));
  EXPECT_THAT(consensus_of("cc", 0, search, "ab").problem, HasSubstr("disagree"));
  EXPECT_THAT(consensus_of("00", 0, search, "00").problem, HasSubstr("can be verified"));
}

TEST(Proposals, AreAllowedAndNewAndLeadToTheBest) {
  constexpr std::int64_t side = 24;
  std::vector<Parameter> parameters{{"x"}, {"y"}};
  for (std::int64_t value = 0; value < side; ++value) {
    parameters[0].values.emplace_back(value);
    parameters[1].values.emplace_back(value);
  }
  std::string allowed(side * side, '1');
  std::fill_n(allowed.begin(), 4 * side, '0');
  std::vector<Measurement> measured;
  std::set<std::size_t> seen;
  for (int round = 0; round < 6; ++round) {
    for (const std::size_t at : propose_configurations(parameters, allowed, measured, 16)) {
      EXPECT_EQ(allowed.at(at), '1');
      seen.insert(at);
      const auto [x, y] = std::div(static_cast<std::int64_t>(at), side);
      measured.push_back(
          {.screening = {100.0 + static_cast<double>((10 * std::abs(x - 17)) + std::abs(y - 5))},
           .parameters = {{"x", x}, {"y", y}}});
    }
  }
  EXPECT_EQ(seen.size(), 96U);
  EXPECT_TRUE(seen.contains((17 * side) + 5));
  EXPECT_THROW(propose_configurations(parameters, "11", {}, 1), UsageError);
}

}  // namespace
}  // namespace gridtune
