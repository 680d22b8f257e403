// When rewritten code stands for a launch under `gridtune run`.
#include "tests/client/inject/serving.hpp"

namespace gridtune::test {
namespace {

const FoldedArgument folded_end{2, 0, sizeof(int), 1050};
const std::string as_woven = "for 5 blocks, up to 1050, with variable 1: in_chunks 2 256\n";

class ServingRewrites : public Serving {
 protected:
  static RewrittenWinner rewritten(Rewrite rewrite) {
    const Policy policy = Policy::exact(rewrite.block);
    return {std::move(rewrite), policy, "hash"};
  }

  void serve(const std::string& symbol, TableWinner plain, std::vector<RewrittenWinner> rewrites,
             const std::string& variable = "table") {
    plain.rewritten = std::move(rewrites);
    entry_ = proved_entry(module_, symbol, {plain}, "Fake GPU");
    entry_.cubins["hash"] = fmt::format("cubin{:8}{}{}", "", variable_mark, variable);
    publish();
  }
  void serve(std::vector<RewrittenWinner> rewrites, const std::string& variable = "table") {
    serve("in_chunks", winner(1050, {1, 1 << 30}, 256), std::move(rewrites), variable);
  }
  void publish() { home_.write("table", encode_table({entry_})); }

  const RewrittenWinner woven_ = rewritten({.block = 256, .weave = 4});
  TableEntry entry_;
};

TEST_F(ServingRewrites, PassesTheProgramsArgumentsAndTheGridThatItStandsFor) {
  serve({woven_});
  EXPECT_EQ(run({load, usual, "launch 33 32 0 1050 packed", "thread 33 32 0 1050"}),
            repeated(as_woven, 3));
  EXPECT_EQ(run({load, "launch 33 32 0 1050 attribute 8"}), "in_chunks 2 256 attribute 8\n");
  EXPECT_EQ(run({load, "launch 33 32 0 1050 attribute 2"}), "in_chunks 33 32 attribute 2\n");
}

TEST_F(ServingRewrites, ChecksAFoldedArgumentAtEveryLaunch) {
  const RewrittenWinner folded = rewritten({.block = 256, .weave = 8, .folded = {folded_end}});
  const std::string as_folded = "for 5 blocks, up to 1050, with variable 1: in_chunks 1 256\n";
  const Words steps{load, usual, "launch 33 32 0 1049", usual};
  serve({folded, woven_});
  EXPECT_EQ(run(steps),
            as_folded + "for 5 blocks, up to 1049, with variable 1: in_chunks 2 256\n" + as_folded);
  serve({folded});
  EXPECT_THAT(run(steps), testing::MatchesRegex(as_folded + "in_chunks [0-9 ]+\n" + as_folded));
}

TEST_F(ServingRewrites, GivesEachLoadOfAModuleItsOwnVariables) {
  serve({woven_});
  EXPECT_EQ(run({load, load, usual, "use 0", usual}),
            "for 5 blocks, up to 1050, with variable 2: in_chunks 2 256\n" + as_woven);
  EXPECT_EQ(run({load, usual, "reset", load, load, usual}),
            as_woven + "for 5 blocks, up to 1050, with variable 2: in_chunks 2 256\n");
  serve({woven_}, "unknown");
  EXPECT_EQ(run({load, usual}), as_tuned);
}

TEST_F(ServingRewrites, KeepsThatOfAPinnedWinner) {
  TableWinner pinned = winner(1050, {1, 1 << 30}, 256);
  pinned.pinned = true;
  serve("in_chunks", pinned, {woven_});
  EXPECT_EQ(run({load, usual}), as_woven);
}

TEST_F(ServingRewrites, NeverStandsForCodeWithAnotherHash) {
  serve({woven_});
  entry_.sections[0].code_hash.back() ^= 1;
  publish();
  EXPECT_EQ(run({load, usual}), as_tuned);
}

TEST_F(ServingRewrites, StandsOnlyForALaunchThatTheProofCovers) {
  serve({woven_});
  EXPECT_EQ(run({load, "launch 33 32 0 2000"}), as_asked);
}

TEST_F(ServingRewrites, ReachesAKernelThatHasNoFreedom) {
  serve("by_block", winner(33, {3, 500}, 32), {rewritten({.block = 32, .loop = 1})});
  const char* const other = "load bounds.ptx by_block";
  EXPECT_EQ(run({other, usual, "launch 50 32 0 7", "launch 33 64 0 7", "launch 400 32 0 7"}),
            "for 33 blocks, up to 1050, with variable 1: by_block 16 32\n"
            "for 50 blocks, up to 7, with variable 1: by_block 16 32\n"
            "by_block 33 64\n"
            "by_block 400 32\n");
}

TEST_F(ServingRewrites, LeavesTheProgramTheErrorOfTooMuchSharedMemory) {
  serve({woven_});
  const Words steps{load, "launch 33 32 0 1050 shared 50000"};
  EXPECT_EQ(run(steps), home_.start(program_, steps).wait().out);
  EXPECT_THAT(run({load, "launch 33 32 0 1050 shared 100"}),
              testing::EndsWith("2 256 shared 512\n"));
}

TEST_F(ServingRewrites, FallsBackToThePlainWinnerIfItIsSlowerInTheProgram) {
  serve({rewritten({.block = 256, .pack = 2})});
  const std::string printed = run({load, "slow 512", "launch 33 32 0 1050 times 60"});
  EXPECT_THAT(printed, testing::HasSubstr("in_chunks 3 512\n"));
  EXPECT_THAT(printed, testing::EndsWith(repeated(as_tuned, 10)));
}

TEST_F(ServingRewrites, ChangesTheCodeOfAnExecutableGraph) {
  serve({woven_});
  EXPECT_THAT(run({load, "stream", "capture", usual, "graph"}),
              testing::AllOf(testing::HasSubstr("for 5 blocks, up to 1050"),
                             testing::HasSubstr("node 33 32\nin_chunks 2 256\n")));
}

TEST_F(ServingRewrites, ReversesEveryOtherLaunchOfCodeThatAlternates) {
  serve({rewritten({.block = 256, .weave = 4, .alternates = true})});
  const std::string reversed =
      "for 5 blocks, up to 1050, with variable 1: reversed in_chunks 2 256\n";
  EXPECT_EQ(run({load, usual, usual, usual}), reversed + as_woven + reversed);
}

TEST_F(ServingRewrites, LoadsNothingBesideAKernelThatMayBeWaitingForTheProgram) {
  serve({woven_});
  EXPECT_EQ(run({load, "spin", usual, usual}), repeated(as_tuned, 2));
  EXPECT_THAT(run({load, "spin", usual, "release", "launch 33 32 0 1050 times 4100"}),
              testing::HasSubstr(as_woven));
}

TEST_F(ServingRewrites, LoadsOnlyOnceTheCaptureOfAGraphHasEnded) {
  serve({woven_});
  EXPECT_THAT(run({load, "capture", usual, "stream", usual, "graph", usual}),
              testing::AllOf(testing::StartsWith(as_tuned), testing::EndsWith(as_woven)));
}

TEST_F(ServingRewrites, LaunchesNoneWithTheSwitchThatTurnsThemOff) {
  serve({woven_});
  home_.set("GRIDTUNE_NO_REWRITES", "1");
  EXPECT_EQ(run({load, usual}), as_tuned);
}

/// This only prints. Run it with --gtest_also_run_disabled_tests.
TEST_F(ServingRewrites, DISABLED_CostOfALaunch) {
  serve({rewritten({.block = 256, .weave = 4, .folded = {folded_end}})});
  const Words steps{load, "launch 33 32 0 1050 timed 5000000"};
  fmt::print("rewritten:\n  alone {}  under run {}", home_.start(program_, steps).wait().out,
             run(steps));
}

}  // namespace
}  // namespace gridtune::test
