// Which rewrites are tried, and which are served, on a modelled GPU.
#include "daemon/tuning/rewrites/rewrite_search.hpp"

#include <gmock/gmock.h>

#include <deque>

#include "client/model/text.hpp"
#include "tests/daemon/tuning/model_bench.hpp"

namespace gridtune {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Not;

constexpr double plain_ns = 100'000;
const FoldedArgument length{2, 0, 4, 1 << 24};

/// It is the GPU and the compilers in one.
class RewritingBench final : public Bench, public RewriteCompilers {
 public:
  RewriteOffer offer{.instructions = 30, .merged_bytes = 4};
  std::function<double(const Rewrite&)> speed_up = [](const Rewrite&) { return 1.0; };
  std::function<Verdict(const Rewrite&)> verdict = [](const Rewrite&) { return Verdict{}; };
  Verdict of_baseline;
  std::vector<Rewrite> ordered;
  std::size_t last_verified = 0;  // launches

  Target open() override { return ModelBench{}.open(); }
  Prepared prepare(const Problem&) override { return {of_baseline, plain_ns, 1 << 30}; }
  RewriteOffer offer_rewrites(const Problem&) override { return offer; }
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst>,
                            std::uint32_t rounds) override {
    const double ns = plain_ns / (problem.rewrite ? speed_up(*problem.rewrite) : 1);
    return {{.samples = std::vector(rounds, ns)}};
  }
  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override {
    last_verified = launches.size();
    return {launches.size(), verdict(problem.rewrite.value())};
  }
  std::vector<Timing> screen(const Problem&, std::span<const Launch>, std::uint32_t,
                             std::uint32_t) override {
    return {};
  }
  std::vector<Counters> count(const Problem&, std::span<const Launch>) override { return {}; }

  void order(std::size_t configuration, const Rewrite& rewrite) override {
    ordered.push_back(rewrite);
    built_.push_back({configuration});
  }
  std::optional<Built> next_built() override {
    Built first = built_.at(0);
    built_.pop_front();
    return first;
  }
  void keep(RewrittenWinner& winner) override { winner.module = "kept"; }

 private:
  std::deque<Built> built_;
};

class RewriteSearch : public testing::Test {
 protected:
  std::vector<RewrittenWinner> search(std::uint64_t moved_bytes = 0) {
    const KernelOnDevice kernel{{"k", complete(contract("k"))}, bench_.open()};
    winner_.launch = kernel.launch(winner_.policy, winner_.size).value();
    found_ = search_rewrites({.kernel = kernel,
                              .winner = winner_,
                              .may_alternate = may_alternate_,
                              .least_moved_bytes = moved_bytes},
                             bench_, bench_);
    return found_.winners;
  }

  static Verdict rounded_otherwise() { return {.bit_identical = false}; }

  RewritingBench bench_;
  bool may_alternate_ = false;
  RewriteFindings found_;
  Result winner_{
      .size = 1 << 24, .policy = Policy::exact(256), .time_ns = plain_ns, .peak_gb_per_s = 1000};
};

TEST_F(RewriteSearch, FindsACombinationThatNoLikelyRewriteIs) {
  bench_.speed_up = [](const Rewrite& each) {
    return (each.woven_blocks() == 4 ? 1.2 : 1) * (each.loop == 1 ? 1.1 : 1);
  };
  const std::vector<RewrittenWinner> found = search();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_DOUBLE_EQ(found[0].speed_up, 1.2 * 1.1);
  EXPECT_EQ(found[0].module, "kept");
  EXPECT_LT(bench_.ordered.size(), 60U);
}

TEST(RewriteText, SaysWhatWasDoneAndWritesEachConstantInItsType) {
  const Rewrite rewrite{
      .block = 64,
      .pack = 2,
      .folded = {{0, 0, 4, UINT32_MAX}, {1, 0, 4, 0x3f000000, true}, {2, 8, 8, 7}}};
  EXPECT_EQ(to_text(rewrite),
            "2 blocks share one; argument 1 is the constant -1; argument 2 is the constant 0.5; "
            "argument 3, at byte 8, is the constant 7; blockDim is the constant 64");
}

TEST_F(RewriteSearch, ServesNothingThatGainsLittle) {
  bench_.speed_up = [](const Rewrite&) { return 1.015; };
  EXPECT_THAT(search(), IsEmpty());
  EXPECT_THAT(bench_.ordered, Not(IsEmpty()));
}

TEST_F(RewriteSearch, LeavesAloneAKernelAtTheLimitOfTheMemory) {
  bench_.speed_up = [](const Rewrite&) { return 2.0; };
  EXPECT_THAT(search(95'000'000), IsEmpty());
  EXPECT_THAT(bench_.ordered, IsEmpty());
  EXPECT_THAT(search(60'000'000), Not(IsEmpty()));
}

TEST_F(RewriteSearch, TriesOnlyWhatIsOffered) {
  bench_.offer.loop_obstacle = bench_.offer.weave_obstacle = "its blocks wait for each other";
  bench_.speed_up = [](const Rewrite& each) { return 1.0 + each.pack; };
  EXPECT_THAT(search(), Not(IsEmpty()));
  EXPECT_THAT(bench_.ordered, Each(Field(&Rewrite::loop, 0)));
  EXPECT_THAT(bench_.ordered, Each(testing::Property(&Rewrite::woven_blocks, 1)));
}

TEST_F(RewriteSearch, SplitsBlocksOnlyWhereTheyLeaveSmsEmpty) {
  bench_.speed_up = [](const Rewrite& each) { return each.split > 1 ? 2.0 : 1; };
  EXPECT_THAT(search(), IsEmpty());
  winner_.size = 256 * model_sms / 2;
  EXPECT_THAT(search(), Not(IsEmpty()));
}

TEST_F(RewriteSearch, KeepsAnUnfoldedFormBehindAFoldedOne) {
  bench_.offer.sizes = {length};
  bench_.speed_up = [](const Rewrite& each) {
    return (each.loop != 0 ? 1.2 : 1) * (each.folded.empty() ? 1 : 1.1);
  };
  const std::vector<RewrittenWinner> found = search();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_THAT(found[0].rewrite.folded, ElementsAre(length));
  EXPECT_THAT(found[1].rewrite.folded, IsEmpty());
}

TEST_F(RewriteSearch, TriesThinWarpsOnlyOnAGridOfFewWarps) {
  bench_.speed_up = [](const Rewrite& each) { return each.real_block().x <= 16 ? 2.0 : 1; };
  winner_.size = 256 * model_sms * 4;
  EXPECT_THAT(search(), IsEmpty());
  winner_.size = 256 * model_sms / 4;
  EXPECT_THAT(search(), Not(IsEmpty()));
}

TEST_F(RewriteSearch, AlternatesOnlyWhereThatIsServedAndL2HoldsAPartOfTheData) {
  bench_.speed_up = [](const Rewrite& each) { return each.alternates ? 1.1 : 1; };
  const std::uint64_t at_the_limit = 95'000'000;
  EXPECT_THAT(search(at_the_limit), IsEmpty());
  may_alternate_ = true;
  EXPECT_THAT(search(at_the_limit), Not(IsEmpty()));
  EXPECT_EQ(bench_.ordered.size(), 1U);
  EXPECT_EQ(bench_.last_verified, 2U);
  EXPECT_THAT(search(1 << 20), IsEmpty());
  EXPECT_THAT(search(1ULL << 34), IsEmpty());
}

TEST_F(RewriteSearch, AlternatesTheFastestRewrite) {
  may_alternate_ = true;
  bench_.speed_up = [](const Rewrite& each) {
    return (each.woven_blocks() == 4 ? 1.2 : 1) * (each.alternates ? 1.1 : 1);
  };
  EXPECT_DOUBLE_EQ(search(60'000'000).at(0).speed_up, 1.2 * 1.1);
}

TEST_F(RewriteSearch, DoesNotFoldForNothing) {
  bench_.offer.sizes = {length};
  bench_.speed_up = [](const Rewrite& each) { return each.loop != 0 ? 1.2 : 1; };
  const std::vector<RewrittenWinner> found = search();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_THAT(found[0].rewrite.folded, IsEmpty());
}

TEST_F(RewriteSearch, ServesAnotherRoundingOnlyWhereTheOriginalHasOneItself) {
  bench_.speed_up = [](const Rewrite&) { return 1.5; };
  bench_.verdict = [](const Rewrite&) { return rounded_otherwise(); };
  EXPECT_THAT(search(), IsEmpty());
  bench_.of_baseline = rounded_otherwise();
  EXPECT_THAT(search(), Not(IsEmpty()));
}

TEST_F(RewriteSearch, TrustsNoOtherOrderOfThreadsOnceOneHasGoneWrong) {
  bench_.speed_up = [](const Rewrite& each) { return each.moves_threads() ? 1.5 : 1; };
  int verified = 0;
  bench_.verdict = [&verified](const Rewrite&) {
    return Verdict{verified++ == 0 ? Flaw::wrong_value : Flaw::none};
  };
  EXPECT_THAT(search(), IsEmpty());
  EXPECT_TRUE(found_.is_refuted);
  EXPECT_THAT(search(), Not(IsEmpty()));
  // The order is not to blame if the threads are wrong in their own places too.
  bench_.verdict = [](const Rewrite&) { return rounded_otherwise(); };
  EXPECT_THAT(search(), IsEmpty());
  EXPECT_FALSE(found_.is_refuted);
}

}  // namespace
}  // namespace gridtune
