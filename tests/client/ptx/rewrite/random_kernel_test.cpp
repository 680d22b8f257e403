// Whatever rewrite is offered for a random kernel keeps its results. For other kernels than the
// usual ones, run the test with --gtest_shuffle and --gtest_repeat.
#include "tests/client/ptx/rewrite/random_kernel.hpp"

#include <gtest/gtest.h>

#include <random>

#include "client/model/error.hpp"
#include "client/ptx/rewrite/rewriter.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/client/ptx/rewrite/comparison.hpp"

namespace gridtune::test::rewrites {
namespace {

constexpr std::size_t rewrites_of_a_kernel = 5;

struct Coverage {
  std::uint32_t looped = 0;
  std::uint32_t woven = 0;
  std::uint32_t merged = 0;
};

Problem random_problem(std::mt19937& random, Cooperation cooperation) {
  const std::vector whole_warps{problem(3, 32), problem({1, 3}, 32), problem(3, 64)};
  const std::vector any{problem(5, 16), problem({3, 3}, {4, 2}), problem(3, 32), problem(9, 8)};
  const std::vector<Problem>& problems = cooperation == Cooperation::shuffles ? whole_warps : any;
  return problems[random() % problems.size()];
}

void check_random_kernel(std::uint32_t seed, Cooperation cooperation, Coverage& coverage) {
  const std::string text = random_ptx(seed, cooperation);
  const ptx::Module module = ptx::read_module(text);
  const RewriteOffer offer = ptx::offer_rewrites(module, *module.kernels().front());
  std::mt19937 random{seed};
  const Problem asked = random_problem(random, cooperation);
  std::vector<Rewrite> offered = forced_rewrites(asked);
  // Only a loop and a weave imply that the original's barriers and shuffles are valid.
  std::erase_if(offered, [&](const Rewrite& each) {
    return (each.loop == 0 && each.weave == 1) || !obstacle_to(each, offer).empty();
  });
  if (offered.empty()) {
    return;
  }
  std::shuffle(offered.begin(), offered.end(), random);
  offered.resize(std::min(offered.size(), rewrites_of_a_kernel));
  Comparison comparison{module, "random_kernel", asked};
  const bool counts = cooperation == Cooperation::none || text.find(".sync") != std::string::npos;
  for (const Rewrite& rewrite : offered) {
    ASSERT_TRUE(comparison.matches(rewrite)) << "seed " << seed << "\n" << text;
    coverage.looped += counts && rewrite.loop != 0 ? 1 : 0;
    coverage.woven += counts && rewrite.weave > 1 ? 1 : 0;
    coverage.merged += counts && comparison.activity().vector_loads > 0 ? 1 : 0;
  }
}

Coverage check_random_kernels(std::uint32_t count, Cooperation cooperation) {
  const std::uint32_t first =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * count : 0;
  Coverage coverage;
  for (std::uint32_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    try {
      check_random_kernel(seed, cooperation, coverage);
    } catch (const Error& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what() << "\n"
                    << random_ptx(seed, cooperation);
    }
  }
  return coverage;
}

TEST(RandomKernels, KeepTheirResultsWhenTheirThreadsAreIndependent) {
  constexpr std::uint32_t count = 150;
  const Coverage coverage = check_random_kernels(count, Cooperation::none);
  EXPECT_GT(coverage.looped, count);
  EXPECT_GT(coverage.woven, 3 * count);
  EXPECT_GT(coverage.merged, count / 4);
}

TEST(RandomKernels, KeepTheirResultsWhenTheyHaveBarriers) {
  constexpr std::uint32_t count = 100;
  const Coverage coverage = check_random_kernels(count, Cooperation::barriers);
  EXPECT_GT(coverage.looped, count / 4);
  EXPECT_GT(coverage.woven, count / 2);
}

TEST(RandomKernels, KeepTheirResultsWhenTheyHaveShuffles) {
  constexpr std::uint32_t count = 80;
  const Coverage coverage = check_random_kernels(count, Cooperation::shuffles);
  EXPECT_GT(coverage.looped, count / 4);
  EXPECT_GT(coverage.woven, count / 2);
}

}  // namespace
}  // namespace gridtune::test::rewrites
