// The daemon's side of workers and plugins that misbehave, with real processes and no GPU.
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// An exact grid makes each block one candidate.
const FakeKernel one_size_good{
    .name = "good", .contract = complete(Contract{}), .sizes = {1 << 20}};

FakeKernel bad(Mischief mischief, Moment moment, std::uint32_t threads = 0) {
  FakeKernel kernel = one_size_good;
  kernel.name = "bad";
  kernel.mischief = mischief;
  kernel.mischief_at = moment;
  kernel.mischief_threads = threads;
  return kernel;
}

class Workers : public FakeGpu {
 protected:
  /// The block that would win misbehaves.
  void expect_one_candidate_lost(Mischief mischief, Outcome outcome) {
    add({bad(mischief, Moment::launch, 128)});
    const JobReport report = home.json({"tune", "--exhaustive"});
    EXPECT_EQ(report.results.at(0).launch.block, Dim3{160});
    const Shown shown = home.json({"show", "bad"});
    EXPECT_EQ(shown.measurements.size(), max_block_threads / warp_size);
    for (const Measurement& measured : shown.measurements) {
      EXPECT_EQ(measured.outcome, measured.launch.block.x == 128 ? outcome : Outcome::ok)
          << measured.launch.block.x << " threads: " << measured.detail;
    }
  }

  /// Returns the only failure of a sweep over `kernel` and then a good one.
  Failure failure_of(const FakeKernel& kernel) {
    add({kernel, one_size_good});
    const JobReport report = Json::parse(home.gridtune({"tune", "--json"}).out);
    EXPECT_EQ(report.job.state, JobState::failed);
    EXPECT_EQ(report.failures.size(), 1);
    EXPECT_EQ(served(kernel, 1 << 20).origin, Origin::default_launch);
    EXPECT_EQ(served(one_size_good, 1 << 20).origin, Origin::tuned);
    return report.failures.at(0);
  }
};

TEST_F(Workers, AnIllegalAddressCostsOneCandidate) {
  expect_one_candidate_lost(Mischief::fault, Outcome::crashed);
}

TEST_F(Workers, ACrashCostsOneCandidate) {
  expect_one_candidate_lost(Mischief::crash, Outcome::crashed);
}

TEST_F(Workers, AHangCostsOneCandidate) {
  configure("launch_timeout = \"300ms\"");
  expect_one_candidate_lost(Mischief::hang, Outcome::hung);
}

TEST_F(Workers, GarbageCostsOneCandidate) {
  expect_one_candidate_lost(Mischief::garbage, Outcome::crashed);
}

TEST_F(Workers, TheFastestLaunchLosesIfItIsWrong) {
  expect_one_candidate_lost(Mischief::wrong_output, Outcome::wrong);
}

TEST_F(Workers, WhenMostLaunchesFaultThereIsOneDiagnosis) {
  FakeKernel kernel = bad(Mischief::fault, Moment::other_launches, 256);
  kernel.sizes = {1 << 16, 1 << 18, 1 << 20};
  EXPECT_THAT(failure_of(kernel).reason, HasSubstr("most launches fault"));
}

TEST_F(Workers, AKernelThatKillsItsWorkerAsItLoadsCostsOnlyItself) {
  EXPECT_THAT(failure_of(bad(Mischief::crash, Moment::open)).reason, HasSubstr("SIGKILL"));
}

TEST_F(Workers, APluginThatDiesBabblesOrHangsAsItLoadsGetsOneError) {
  configure("launch_timeout = \"100ms\"");
  add({one_size_good});
  for (const auto& [mischief, cause] : {std::pair{Mischief::crash, "SIGKILL"},
                                        {Mischief::garbage, "makes no sense"},
                                        {Mischief::hang, "no answer within"}}) {
    home.write("bad.so", fake_plugin({bad(mischief, Moment::inspect)}));
    const Finished finished = home.gridtune({"plugin", "add", "bad.so"});
    EXPECT_TRUE(refused(finished, 1, cause));
    EXPECT_THAT(finished.err, HasSubstr("bad.so"));
  }
  EXPECT_EQ(home.json({"plugin", "list"}).at("plugins").size(), 1);
  EXPECT_TRUE(eventually([this] { return status().workers.empty(); }));
}

TEST_F(Workers, WhatAPluginPrintsGoesToTheLog) {
  add({bad(Mischief::print, Moment::open)});
  EXPECT_THAT(home.gridtune({"tune"}).out,
              AllOf(HasSubstr("128 threads"), Not(HasSubstr("printed"))));
  EXPECT_THAT(read_file(status().log), HasSubstr("printed by a plugin"));
}

TEST_F(Workers, APluginThatIsRebuiltOrDeletedInMidSweepMixesNoResults) {
  const FakeKernel first = gated("slow");
  FakeKernel second = first;
  second.best_threads = 512;
  add({first});
  Process sweep = home.start("bin/gridtune", {"tune", "--json"});
  ASSERT_TRUE(reaches_gate());
  add({second});
  fs::remove(home.folder() / "fake.so");
  open_gate();

  const JobReport report = Json::parse(sweep.wait().out);
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[1].policy.block, Dim3{128});
  EXPECT_EQ(served(second, 1 << 24).origin, Origin::default_launch);
  home.json({"tune"});
  EXPECT_EQ(served(second, 1 << 24).block, Dim3{512});
}

TEST_F(Workers, AnIdleDaemonKeepsNoneAndHasNeverLoadedCuda) {
  add({gated("slow")});
  Process sweep = home.start("bin/gridtune", {"tune"});
  ASSERT_TRUE(reaches_gate());
  const Status busy = status();
  open_gate();
  EXPECT_EQ(sweep.wait().status, 0);
  EXPECT_TRUE(ends(busy.workers.back()));
  EXPECT_TRUE(eventually([this] { return status().workers.empty(); }));
  EXPECT_THAT(read_file(fmt::format("/proc/{}/maps", busy.pid)),
              AllOf(HasSubstr("gridtuned"), Not(testing::ContainsRegex("libcuda|/dev/nvidia"))));
}

}  // namespace
}  // namespace gridtune::test
