// `gridtune check`: verification alone, as a user's CI runs it.
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// With an exact grid, each of the 32 block sizes is one launch.
const FakeKernel good{.name = "good", .contract = complete(Contract{})};

FakeKernel bad(const std::string& name, Mischief mischief) {
  return {.name = name, .contract = good.contract, .mischief = mischief, .mischief_threads = 96};
}

class Check : public FakeGpu {
 protected:
  std::string plugin(const std::vector<FakeKernel>& kernels) {
    return home.write("mine.so", fake_plugin(kernels));
  }
  [[nodiscard]] bool copies_are_gone() const {
    return eventually([this] { return std::filesystem::is_empty(home.folder() / "plugins"); });
  }
};

TEST_F(Check, PassesAGoodPluginAndKeepsNothingOfIt) {
  const Json report = home.json({"check", plugin({good}), "--size", "1000", "--size", "2^16"});
  EXPECT_EQ(report.at("passed"), true);
  EXPECT_EQ(report.at("checks"), Json::parse(R"([{
      "kernel": "good", "sizes": [[1000, 1, 1], [65536, 1, 1]], "launches": 64, "inexact": 0,
      "mistakes": [], "notes": [], "passed": true}])"));
  EXPECT_THAT(home.gridtune({"check", "mine.so", "--size", "1000"}).out,
              HasSubstr("good: passed; checked 32 launches at 1 size: 1000\n"));
  EXPECT_THAT(home.json({"plugin", "list"}).at("plugins"), IsEmpty());
  EXPECT_THAT(home.json({"list"}).at("kernels"), IsEmpty());
  EXPECT_TRUE(copies_are_gone());
}

TEST_F(Check, NamesEachMistakeAndGoesOn) {
  FakeKernel unloadable = bad("unloadable", Mischief::crash);
  unloadable.mischief_at = Moment::open;
  plugin({bad("wrong", Mischief::wrong_output), bad("crash", Mischief::crash), unloadable, good});
  const Finished finished = home.gridtune({"check", "mine.so", "--size", "999", "--size", "1000"});
  EXPECT_TRUE(refused(finished, 1, "mistakes in wrong, crash, unloadable"));
  EXPECT_THAT(finished.out,
              AllOf(HasSubstr("1 of 4 kernels passed"), HasSubstr("wrong: FAILED"),
                    testing::ContainsRegex("mistake in 2 launches: [^\n]*96[^\n]*\"y\""),
                    HasSubstr("SIGKILL"), HasSubstr("good: passed")));

  const Json report = Json::parse(home.gridtune({"check", "mine.so", "--json"}).out);
  EXPECT_EQ(report.at("passed"), false);
  EXPECT_EQ(report.at("checks").at(0).at("passed"), false);
  EXPECT_THAT(report.at("checks").at(0).at("mistakes").at(0).at("example").get<std::string>(),
              HasSubstr("96"));
}

TEST_F(Check, LeavesARegisteredKernelAndItsWinnersAlone) {
  add({good});
  home.json({"tune"});
  const Json before = home.json({"list"});
  const std::string table = read_file(home.folder() / "table");
  EXPECT_EQ(home.json({"check", "good"}).at("checks").size(), 1);
  EXPECT_EQ(home.gridtune({"check", plugin({bad("good", Mischief::wrong_output)})}).status, 1);
  EXPECT_EQ(home.json({"list"}), before);
  EXPECT_EQ(read_file(home.folder() / "table"), table);
}

TEST_F(Check, FailsIfNothingWasVerified) {
  const Finished finished =
      home.gridtune({"check", plugin({{.name = "huge", .most_elements = 0}}), "--size", "1000"});
  EXPECT_TRUE(refused(finished, 1, "no launch of huge could be verified"));
  EXPECT_THAT(finished.out, HasSubstr("note: size 1000 was not checked"));
}

TEST_F(Check, FailsWithNoGpuAndSaysSo) {
  home.set("FAKE_GPU", "");
  const Finished finished = home.gridtune({"check", plugin({good})});
  EXPECT_TRUE(refused(finished, 1, "a check needs a GPU"));
  EXPECT_THAT(finished.out, Not(HasSubstr("passed")));
}

TEST_F(Check, WaitsForTheGpuAndCanBeCancelled) {
  add({gated("slow")});
  const JobReport sweep = home.json({"tune", "--detach"});
  ASSERT_TRUE(reaches_gate());
  Process waiting = home.start("bin/gridtune", {"check", plugin({good})});
  ASSERT_TRUE(job_becomes(sweep.job.id + 1, JobState::queued));
  EXPECT_EQ(jobs().at(0).title, "check mine.so");
  home.json({"cancel", std::to_string(sweep.job.id)});
  EXPECT_EQ(waiting.wait().status, 0);

  std::filesystem::remove(home.folder() / "gate.reached");
  Process stuck = home.start("bin/gridtune", {"check", "slow"});
  ASSERT_TRUE(reaches_gate());
  ASSERT_TRUE(eventually([this] { return jobs().at(0).fraction > 0; }));
  home.json({"cancel", std::to_string(jobs().at(0).id)});
  EXPECT_TRUE(refused(stuck.wait(), 1, "cancelled"));
}

TEST_F(Check, IsNotResumedAfterTheDaemonDies) {
  Process waiting = home.start("bin/gridtune", {"check", plugin({gated("slow")})});
  ASSERT_TRUE(reaches_gate());
  kill_daemon();
  EXPECT_TRUE(refused(waiting.wait(), 1, "the daemon ended"));
  EXPECT_THAT(jobs(), ElementsAre(testing::Field(&JobInfo::state, JobState::failed)));
  EXPECT_TRUE(copies_are_gone());
}

}  // namespace
}  // namespace gridtune::test
