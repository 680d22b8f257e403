// From a plugin to a served launch, through the real CLI, daemon, database and client library.
#include <fcntl.h>

#include <csignal>

#include "tests/integration/fake_gpu.hpp"
#include "tests/integration/raw_client.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Tune = FakeGpu;

TEST_F(Tune, AddToTuneRegistersAFileAndQueuesNoJob) {
  const std::string path = home.write("blas.so", fake_plugin({dot}));
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  home.json({"list"});
  RawClient client{home.folder()};
  client.send(request("add_to_tune", AddToTuneRequest{{path}}), {file.get()});
  EXPECT_EQ(client.receive().value().at("result").at(0).at("kernels"), Json({"dot"}));
  EXPECT_THAT(jobs(), testing::IsEmpty());
}

TEST_F(Tune, AddsAPluginByItsPathAndFindsTheFastestLaunch) {
  home.write("blas.so", fake_plugin({dot}));
  const Json results = home.json({"tune", "--size", "2^20", "blas.so"}).at("results");
  ASSERT_EQ(results.size(), 1);
  const Json& result = results[0];
  EXPECT_EQ(result.at("kernel"), "dot");
  EXPECT_EQ(result.at("size"), Json({1 << 20, 1, 1}));
  EXPECT_EQ(result.at("block"), Json({128, 1, 1}));
  EXPECT_EQ(result.at("strategy"), "grid-stride");
  EXPECT_EQ(result.at("blocks_per_sm"), fake_best_blocks_per_sm);
  EXPECT_EQ(result.at("parameters"), Json::object());
  EXPECT_GT(result.at("default_time_ns"), result.at("time_ns"));
  EXPECT_GT(result.at("evaluations"), 1);
  EXPECT_EQ(home.json({"plugin", "list"}).at("plugins").at(0).at("name"), "blas");
}

TEST_F(Tune, GivesAndStoresTheBandwidth) {
  add({dot});
  const Json results = home.json({"tune"}).at("results");
  const double gb_per_s = 12.0 * (1 << 20) / results.at(1).at("time_ns").get<double>();
  for (const Json& large : {results.at(1), home.json({"show", "dot"}).at("result")}) {
    EXPECT_EQ(large.at("moved_bytes"), 12 << 20);
    EXPECT_DOUBLE_EQ(large.at("gb_per_s"), gb_per_s);
    EXPECT_DOUBLE_EQ(large.at("share_of_peak"), gb_per_s / 1000);
    EXPECT_EQ(large.at("fits_in_l2"), false);
    EXPECT_EQ(large.at("default_is_assumed"), false);
  }
  EXPECT_EQ(results.at(0).at("fits_in_l2"), true);
  EXPECT_THAT(home.gridtune({"list", "--csv"}).out,
              HasSubstr(fmt::format(",{:.1f},{:.3f},false,false\r\n", gb_per_s, gb_per_s / 1000)));
  home.json({"report", "-o", "report.html"});
  EXPECT_THAT(read_file(home.folder() / "report.html"),
              HasSubstr(fmt::format("<span>{:.0f}</span><span>{:.0f}%", gb_per_s, gb_per_s / 10)));
}

TEST_F(Tune, SaysThatTheDefaultIsAssumedUntilTheManifestNamesIt) {
  home.write("k.cu", "__global__ void k() { COST; }");
  const std::string plain = "source = 'k.cu'\nkernel = 'k'\nsizes = [4096]\narguments = []\n";
  for (const auto& [more, is_assumed] : {std::pair{"", true},
                                         {"parameters.COST = [2, 1]", true},
                                         {"contract.default_block = 64", false}}) {
    home.write("k.toml", plain + more);
    const auto says = [](const std::string& text) {
      return text.find("The default launch of k is assumed") != std::string::npos;
    };
    EXPECT_EQ(says(home.gridtune({"tune", "k.toml"}).out), is_assumed) << more;
    EXPECT_EQ(says(home.gridtune({"show", "k"}).out), is_assumed) << more;
    home.json({"report", "-o", "report.html"});
    EXPECT_EQ(says(read_file(home.folder() / "report.html")), is_assumed) << more;
    const Json result = home.json({"tune", "k"}).at("results").at(0);
    EXPECT_EQ(result.at("default_is_assumed"), is_assumed) << more;
    EXPECT_EQ(result.at("moved_bytes"), 12 * 4096) << more;
  }
}

TEST_F(Tune, RefusesAManifestWithABlankAsCheckAndPluginAddDo) {
  home.write("k.toml", "source = 'k.cu'\nkernel = 'k<?>'");
  for (const Words& command :
       {Words{"tune", "k.toml"}, Words{"check", "k.toml"}, Words{"plugin", "add", "k.toml"}}) {
    EXPECT_TRUE(refused(home.gridtune(command), 1, "line 2: template arguments of kernel"));
  }
}

TEST_F(Tune, TheWinnerReachesAnApplicationWithNoDaemonRunning) {
  add({dot});
  EXPECT_EQ(served(dot, 1 << 20).origin, Origin::default_launch);
  home.json({"tune"});
  home.json({"stop"});
  const Answer answer = served(dot, 1 << 20);
  EXPECT_EQ(answer.origin, Origin::tuned);
  EXPECT_EQ(answer.block, Dim3{128});
  EXPECT_EQ(answer.grid, Dim3{64});
  EXPECT_EQ(served(dot, (1 << 20) - 1).origin, Origin::nearest);
  EXPECT_EQ(served(dot, 1LL << 36).origin, Origin::default_launch);
  EXPECT_EQ(served(dot, 1 << 20, {"Another GPU", 9, 0, 16}).origin, Origin::default_launch);
}

TEST_F(Tune, QueryListAndShowAgreeWithIt) {
  add({dot});
  const Finished tuned = home.gridtune({"tune", "dot", "--counters"});
  ASSERT_EQ(tuned.status, 0) << tuned;
  EXPECT_THAT(tuned.out, HasSubstr("128 threads, 4 blocks/SM"));
  EXPECT_EQ(tuned.err, "") << "there is no progress bar off a terminal";

  const Json answer = home.json({"query", "dot", "--size", "1Mi", "--device", "Fake GPU"});
  EXPECT_EQ(answer.at("grid"), Json({64, 1, 1}));
  EXPECT_EQ(answer.at("block"), Json({128, 1, 1}));
  EXPECT_EQ(answer.at("strategy"), "grid-stride");
  EXPECT_EQ(answer.at("origin"), "tuned");
  EXPECT_EQ(answer.at("replayed"), false);

  EXPECT_THAT(home.gridtune({"list"}).out, testing::ContainsRegex("dot +fake .*x +Fake GPU"));
  EXPECT_THAT(home.gridtune({"show", "dot", "--size", "70000"}).out,
              AllOf(HasSubstr("At 2^16"), HasSubstr("[##]"), HasSubstr("24 registers"),
                    HasSubstr("Memory bandwidth limits it"), Not(HasSubstr("\x1b"))));
}

TEST_F(Tune, SaysPlainlyWhenTheDefaultIsBest) {
  add({{.name = "flat", .best_threads = 0}});
  EXPECT_THAT(home.gridtune({"tune"}).out,
              HasSubstr("your default is already as fast as anything"));
}

TEST_F(Tune, ASecondSweepKeepsTheWinner) {
  add({dot});
  const JobReport first = home.json({"tune", "--size", "2^20"});
  const JobReport second = home.json({"tune", "--size", "2^20"});
  EXPECT_EQ(second.results.at(0).policy, first.results.at(0).policy);
  EXPECT_EQ(second.results.at(0).decision, Decision::kept_incumbent);
}

TEST_F(Tune, FindsABlockShapeIn2D) {
  const FakeKernel image{.name = "image",
                         .contract = complete(Contract{}.work(per_thread(), per_thread())),
                         .sizes = {{1920, 1080}}};
  add({image});
  home.json({"tune"});
  EXPECT_EQ(served(image, {1920, 1080}).block, (Dim3{32, 4}));
  EXPECT_THAT(home.gridtune({"show", "image"}).out, HasSubstr("block y"));
}

TEST_F(Tune, ASizeThatDoesNotFitIsDeferredAndTheOthersGoOn) {
  add({{.name = "big", .sizes = {1 << 12, 1 << 24}, .most_elements = 1 << 20}});
  const JobReport report = home.json({"tune"});
  ASSERT_EQ(report.results.size(), 1);
  ASSERT_EQ(report.failures.size(), 1);
  EXPECT_EQ(report.failures[0].size, Size{1 << 24});
  EXPECT_TRUE(report.failures[0].deferred);
}

TEST_F(Tune, AWrongDefaultFailsTheJobAndServesNothing) {
  const FakeKernel broken{
      .name = "broken", .mischief = Mischief::wrong_output, .mischief_threads = 256};
  add({broken, dot});
  const Finished finished = home.gridtune({"tune"});
  EXPECT_TRUE(refused(finished, 1, ""));
  EXPECT_THAT(finished.out, HasSubstr("failed: broken"));
  EXPECT_EQ(served(broken, 1 << 20).origin, Origin::default_launch);
  EXPECT_EQ(served(dot, 1 << 20).origin, Origin::tuned);
}

TEST_F(Tune, RemovingThePluginWithdrawsItsWinners) {
  add({dot});
  home.json({"tune"});
  home.json({"plugin", "remove", "fake"});
  EXPECT_EQ(served(dot, 1 << 20).origin, Origin::default_launch);
}

TEST_F(Tune, UsesItsOwnCopyOfThePlugin) {
  add({dot});
  std::filesystem::remove(home.folder() / "fake.so");
  EXPECT_EQ(home.json({"tune"}).at("results").size(), dot.sizes.size());
}

using Jobs = FakeGpu;

TEST_F(Jobs, CancellingEndsTheWaitingCommandAndKeepsFinishedSizes) {
  add({gated("slow")});
  Process waiting = home.start("bin/gridtune", {"tune"});
  ASSERT_TRUE(reaches_gate());
  home.json({"cancel", std::to_string(status().jobs.at(0).id)});
  EXPECT_TRUE(refused(waiting.wait(), 1, "cancelled"));
  EXPECT_EQ(served(gated("slow"), 1 << 12).origin, Origin::tuned);
  EXPECT_EQ(served(gated("slow"), 1 << 24).origin, Origin::default_launch);
}

TEST_F(Jobs, DetachedOnesQueueAndRunInTurn) {
  add({gated("slow"), dot});
  const JobReport first = home.json({"tune", "slow", "--detach"});
  ASSERT_TRUE(reaches_gate());
  const JobReport second = home.json({"tune", "dot", "--detach"});
  const JobReport third = home.json({"tune", "dot", "--detach"});
  EXPECT_EQ(second.job.state, JobState::queued);
  home.json({"cancel", std::to_string(third.job.id)});
  open_gate();
  EXPECT_TRUE(job_becomes(first.job.id, JobState::done));
  EXPECT_TRUE(job_becomes(second.job.id, JobState::done));
  EXPECT_TRUE(job_becomes(third.job.id, JobState::cancelled));
}

TEST_F(Jobs, OneWhoseCommandIsInterruptedIsCancelled) {
  add({gated("slow"), dot});
  Process waiting = home.start("bin/gridtune", {"tune", "slow"});
  ASSERT_TRUE(reaches_gate());
  const std::int64_t id = status().jobs.at(0).id;
  waiting.signal(SIGTERM);
  EXPECT_TRUE(job_becomes(id, JobState::cancelled));
  EXPECT_EQ(home.gridtune({"tune", "dot"}).status, 0);
}

TEST_F(Jobs, AScheduleFiresAndSurvivesARestart) {
  add({dot});
  const ScheduleInfo added =
      home.json({"schedule", "add", "dot", "--every", "1s", "--size", "2^18"});
  const auto fires_after = [&](std::int64_t id) {
    return eventually([&] {
      return std::ranges::any_of(jobs(), [&](const JobInfo& job) {
        return job.id > id && job.schedule == added.id && job.state == JobState::done;
      });
    });
  };
  ASSERT_TRUE(fires_after(0));
  EXPECT_EQ(served(dot, 1 << 18).origin, Origin::tuned);

  home.json({"stop"});
  EXPECT_THAT(home.gridtune({"schedule", "list"}).out, HasSubstr("dot --size 2^18"));
  EXPECT_TRUE(fires_after(jobs().at(0).id));

  home.json({"schedule", "remove", std::to_string(added.id)});
  EXPECT_TRUE(home.json({"schedule", "list"}).at("schedules").empty());
}

class Replay : public FakeGpu {
 protected:
  /// The recording is made in another home, so this one has only what `replay` puts there.
  void SetUp() override {
    Home recorder;
    recorder.unset("CUDA_VISIBLE_DEVICES");
    recorder.unset("CUDA_DEVICE_ORDER");
    recorder.write("settings.toml", read_file(home.folder() / "settings.toml"));
    recorder.json({"tune", recorder.write("fake.so", fake_plugin({dot})), "--exhaustive"});
    const ExportReport report = recorder.json({"export", "-o", home.folder() / "lab.json.gz"});
    ASSERT_EQ(report.sizes, dot.sizes.size());
  }
};

TEST_F(Replay, FindsTheWinnerAgainAndIsLabelledEverywhere) {
  const JobReport report = home.json({"replay", "lab.json.gz"});
  EXPECT_TRUE(report.replayed);
  EXPECT_EQ(report.recorded_on, "Fake GPU");
  EXPECT_EQ(report.results.at(1).policy, Policy::capped(128, fake_best_blocks_per_sm));
  EXPECT_LT(report.results.at(1).regret.value(), 0.01);

  const Words query{"query", "dot", "--size", "2^20", "--device", "replay:lab"};
  const Json answer = home.json(query);
  EXPECT_EQ(answer.at("block"), Json({128, 1, 1}));
  EXPECT_EQ(answer.at("origin"), "tuned");
  EXPECT_EQ(answer.at("replayed"), true);
  for (const Words& command : {query, {"list"}, {"show", "dot"}, Words{"replay", "lab.json.gz"}}) {
    EXPECT_THAT(home.gridtune(command).out, HasSubstr("replayed; recorded on Fake GPU"));
  }
  EXPECT_TRUE(refused(home.gridtune({"query", "dot", "--size", "1", "--device", "replay:other"}), 1,
                      "replay:lab"));
}

TEST_F(Replay, IsNeverServedToARealModel) {
  add({dot});
  home.json({"replay", "lab.json.gz"});
  EXPECT_EQ(served(dot, 1 << 20).origin, Origin::default_launch);
  EXPECT_EQ(home.json({"query", "dot", "--size", "2^20"}).at("origin"), "default");
}

TEST_F(Replay, KeepsToItsEvaluations) {
  const JobReport report =
      home.json({"replay", "lab.json.gz", "--evaluations", "12", "--seed", "3"});
  ASSERT_EQ(report.results.size(), dot.sizes.size());
  for (const Result& result : report.results) {
    EXPECT_LE(result.evaluations, 12);
  }
}

}  // namespace
}  // namespace gridtune::test
