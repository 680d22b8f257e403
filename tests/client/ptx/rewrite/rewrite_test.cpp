// Each kernel of kernels.cu is offered the rewrites that cases.hpp says, and they keep its results.
#include <gmock/gmock.h>

#include <set>

#include "client/model/error.hpp"
#include "client/ptx/rewrite/rewriter.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/client/ptx/rewrite/comparison.hpp"

namespace gridtune::test::rewrites {

void PrintTo(const KernelCase& each, std::ostream* stream) { *stream << each.name; }

namespace {

RewriteOffer offer_for(std::string_view kernel) {
  return ptx::offer_rewrites(compiled_kernels(), *compiled_kernels().function(kernel));
}

/// For code that kernels.cu cannot hold. %a is the kernel's only argument.
RewriteOffer offer_for_body(const std::string& body) {
  const std::string text =
      ".version 7.0 .target sm_75 .address_size 64 .const .b32 constant;\n"
      ".entry kernel(.param .u64 a) { .reg .b64 %a; .reg .b32 %r; .reg .pred %p;\n"
      "ld.param.u64 %a, [a];\n" +
      body + "ret; }";
  const ptx::Module module = ptx::read_module(text);
  return ptx::offer_rewrites(module, *module.function("kernel"));
}

void check_rewrites(const ptx::Module& module, const KernelCase& kernel) {
  SCOPED_TRACE(module.target);
  ASSERT_NE(module.function(kernel.name), nullptr);
  const RewriteOffer offer = ptx::offer_rewrites(module, *module.function(kernel.name));
  const std::map<Kinds, Rewrite> plain{
      {fold, {.block = 64}},
      {loop, {.block = 64, .loop = 1}},
      {pack, {.block = 32, .pack = 2}},
      {split, {.block = 64, .split = 2}},
      {weave, {.block = 64, .weave = 2}},
      {neighbours, {.block = 64, .weave = 2, .partners = Partners::neighbours}}};
  for (const auto& [kind, rewrite] : plain) {
    const std::string obstacle = obstacle_to(rewrite, offer);
    EXPECT_TRUE(obstacle.empty() || (kernel.offered & kind) == 0)
        << described(rewrite) << " is refused: " << obstacle;
    EXPECT_TRUE(!obstacle.empty() || (kernel.refused & kind) == 0)
        << described(rewrite) << " is offered";
  }
  if (!offer.obstacle.empty()) {
    return;
  }
  for (const Problem& asked : kernel.problems) {
    Comparison comparison{module, kernel.name, asked};
    EXPECT_TRUE(comparison.original_changes_memory());
    for (const Rewrite& rewrite : forced_rewrites(asked)) {
      if (obstacle_to(rewrite, offer).empty()) {
        EXPECT_TRUE(comparison.matches(rewrite));
      }
    }
  }
}

class RewrittenKernel : public testing::TestWithParam<KernelCase> {};

TEST_P(RewrittenKernel, IsOfferedOnlyWhatKeepsItsResults) {
  check_rewrites(compiled_kernels(90), GetParam());
  if (HAS_SM_100) {
    check_rewrites(compiled_kernels(100), GetParam());
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, RewrittenKernel, testing::ValuesIn(kernel_cases()),
                         testing::PrintToStringParamName());

TEST(RewriteCases, NameEveryKernel) {
  std::multiset<std::string> compiled;
  std::multiset<std::string> listed;
  for (const ptx::Function* kernel : compiled_kernels().kernels()) {
    compiled.emplace(kernel->name);
  }
  for (const KernelCase& each : cases_for_a_gpu()) {
    listed.insert(each.name);
  }
  EXPECT_EQ(compiled, listed);
}

TEST(Rewriter, MergesTheAccessesOfAVectorAdd) {
  // The last thread that has work has only one element.
  constexpr std::uint32_t n = 141;
  Comparison comparison{compiled_kernels(), "vector_add", problem(5, 32, n)};
  EXPECT_EQ(comparison.activity().vector_loads, 0U);
  ASSERT_TRUE(comparison.matches({.block = 32, .weave = 4, .partners = Partners::neighbours}));
  EXPECT_EQ(comparison.activity().vector_loads, 2 * (n / 4));
  EXPECT_EQ(comparison.activity().vector_stores, n / 4);
  EXPECT_EQ(offer_for("vector_add").merged_bytes, sizeof(std::uint32_t));
}

TEST(Rewriter, MergesBytesAndHalfWords) {
  Comparison comparison{compiled_kernels(), "narrow_stores", problem(5, 32)};
  ASSERT_TRUE(comparison.matches({.block = 32, .weave = 16, .partners = Partners::neighbours}));
  EXPECT_GT(comparison.activity().vector_stores, 0U);
  EXPECT_EQ(offer_for("narrow_stores").merged_bytes, 1U);
}

// No buffer here spans 16 GiB, so the access after the wrap shows as a fault.
TEST(Rewriter, DoesNotMergeAccessesAcrossAWrapOfTheirIndex) {
  const Rewrite rewrite{.block = 4, .weave = 4, .partners = Partners::neighbours};
  Comparison comparison{compiled_kernels(), "index_just_below_2_to_the_32", problem(1, 4, 4)};
  ASSERT_TRUE(comparison.matches(rewrite));
  EXPECT_GT(comparison.activity().vector_loads, 0U);
  EXPECT_THAT(comparison.matches(rewrite, 2).message(), testing::EndsWith("out of bounds"));
}

TEST(Rewriter, MakesCodeThatIgnoresAFoldedArgument) {
  Comparison comparison{compiled_kernels(), "vector_add", problem(5, 32, 141)};
  EXPECT_TRUE(comparison.matches({.block = 32, .folded = {{n_parameter, 0, 4, 141}}}, 7));
  EXPECT_FALSE(comparison.matches({.block = 32}, 7));
}

TEST(Rewriter, OffersToFoldABoundButNotAFactor) {
  EXPECT_THAT(offer_for("literal_block_size").sizes,
              testing::ElementsAre(FoldedArgument{n_parameter, 0, 4}));
}

TEST(Rewriter, KeepsTheTrapOfOneThread) {
  const Problem asked = problem(5, 32);
  Comparison comparison{compiled_kernels(), "trap_beyond_the_grid", asked};
  for (Rewrite rewrite : forced_rewrites(asked)) {
    rewrite.folded.clear();
    if (obstacle_to(rewrite, offer_for("trap_beyond_the_grid")).empty()) {
      // Thread n - 1000 traps.
      EXPECT_THAT(comparison.matches(rewrite, 1101).message(),
                  testing::EndsWith("the kernel traps"));
    }
  }
}

TEST(Rewriter, KeepsEachWarpWhole) {
  const RewriteOffer offer = offer_for("warp_reduction");
  EXPECT_EQ(obstacle_to({.block = 64, .split = 2}, offer), "");
  EXPECT_NE(obstacle_to({.block = 64, .split = 4}, offer), "");
  EXPECT_NE(obstacle_to({.block = 48, .pack = 2}, offer), "");
}

TEST(Rewriter, PacksBlocksWithABarrierOnlyIfEachLiesWithinAWarp) {
  const RewriteOffer offer = offer_for("tree_reduction");
  EXPECT_EQ(obstacle_to({.block = {4, 4}, .pack = 4}, offer), "");
  EXPECT_EQ(
      obstacle_to({.block = 64, .pack = 2, .weave = 2, .partners = Partners::neighbours}, offer),
      "");
  EXPECT_NE(obstacle_to({.block = 12, .pack = 4}, offer), "");
  EXPECT_NE(obstacle_to({.block = 64, .pack = 2}, offer), "");
}

TEST(Rewriter, DoesNotCutAWarpThatSharesMemory) {
  const RewriteOffer offer = offer_for("shared_without_a_barrier");
  EXPECT_EQ(obstacle_to({.block = 8, .pack = 4}, offer), "");
  EXPECT_EQ(obstacle_to({.block = 64, .pack = 2}, offer), "");
  EXPECT_NE(obstacle_to({.block = 24, .pack = 4}, offer), "");
}

// This is a data race, but a usual way to end a search.
TEST(Rewriter, DoesNotLoopWhereAFlagThatTheKernelSetsSkipsABarrier) {
  const std::string skips =
      "ld.global.u32 %r, [%a];\n setp.ne.u32 %p, %r, 0; @%p ret; bar.sync 0;\n";
  EXPECT_EQ(offer_for_body(skips).loop_obstacle, "");
  EXPECT_NE(offer_for_body(skips + "st.global.u32 [%a], 1;").loop_obstacle, "");
}

TEST(Rewriter, DoesNotMoveAConstantIfTheKernelAsksWhereAPointerLeads) {
  const std::string reads = "ld.const.u32 %r, [constant]; st.u32 [%a], %r;";
  EXPECT_EQ(offer_for_body(reads).obstacle, "");
  EXPECT_NE(offer_for_body("isspacep.const %p, %a; @%p ret;" + reads).obstacle, "");
}

TEST(Rewriter, OffersNothingToBlocksThatMayWaitForEachOther) {
  for (const std::string load : {"ld.acquire.gpu.u32 %r, [%a];", "ld.volatile.global.u32 %r, [%a];",
                                 "atom.global.add.u32 %r, [%a], 0;"}) {
    EXPECT_NE(offer_for_body("membar.gl; again: " + load + "setp.eq.u32 %p, %r, 0; @%p bra again;")
                  .obstacle,
              "")
        << load;
  }
  EXPECT_EQ(offer_for_body("membar.gl; atom.global.add.u32 %r, [%a], 1;").obstacle, "");
}

TEST(Rewriter, DoesNotMoveBlocksThatLetTheNextKernelStart) {
  const std::string store = "st.global.u32 [%a], 1;";
  EXPECT_EQ(offer_for_body("griddepcontrol.wait;" + store).loop_obstacle, "");
  EXPECT_NE(offer_for_body("griddepcontrol.launch_dependents;" + store).loop_obstacle, "");
}

TEST(Rewriter, ThrowsOnARewriteThatIsNotOffered) {
  const ptx::Module& module = compiled_kernels();
  EXPECT_THROW(ptx::rewritten_ptx(module, *module.function("spin_lock"), {.block = 32, .loop = 1}),
               Error);
}

}  // namespace
}  // namespace gridtune::test::rewrites
