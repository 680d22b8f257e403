// What the recorder makes of the driver's events. tests/gpu shows that a real driver gives them.
#include <gmock/gmock.h>

#include <csignal>
#include <list>

#include "client/formats/capture/capture.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr const char* captured_but_slow = "needs a --budget";

class Recorder : public testing::Test {
 protected:
  Recorder() {
    // With either set, --tune would ask the real driver which GPU is meant.
    home_.unset("CUDA_VISIBLE_DEVICES");
    home_.unset("CUDA_DEVICE_ORDER");
  }

  void record(const std::string& program, Words flags = {}, int status = 0) {
    flags.insert(flags.begin(), {"record", "--json"});
    flags.insert(flags.end(), {"--", program_, program});
    const Finished finished = home_.gridtune(flags);
    EXPECT_EQ(finished.status, status) << finished;
    EXPECT_EQ(finished.err, status == 0 ? "done\n" : "");
    report_ = Json::parse(finished.out);
  }

  void capture(const std::string& program, int status = 0) {
    record(program, {"--kernel", "*", "--limit", "1MiB"}, status);
    EXPECT_EQ(report_.at("notes"), Json::array());
  }

  /// Copies may stay on the GPU. The budget is too short to tune anything, so a row that has a
  /// capture gets `captured_but_slow` as its obstacle. Returns what the program prints.
  std::string capture_on_gpu(const std::string& program) {
    const Finished finished = home_.gridtune(
        {"record", "--json", "--tune", "--unproved", "--budget", "1ms", "--", program_, program});
    EXPECT_EQ(finished.status, 0) << finished;
    report_ = Json::parse(finished.out);
    return finished.err;
  }

  [[nodiscard]] std::string obstacle(const std::string& kernel) const {
    return row(kernel).at("obstacle");
  }

  [[nodiscard]] const Json& row(const std::string& kernel) const {
    for (const Json& each : report_.at("kernels")) {
      if (each.at("kernel") == kernel) {
        return each;
      }
    }
    throw Error("{} is not in {}", kernel, dump(report_));
  }

  /// What `pointer` leads to in each row that has a capture.
  template <class T = std::string>
  [[nodiscard]] std::vector<T> captured(const char* pointer = "/kernel") const {
    std::vector<T> values;
    for (const Json& each : report_.at("kernels")) {
      if (!each.at("capture").get<std::string>().empty()) {
        values.push_back(each.at(Json::json_pointer{pointer}));
      }
    }
    return values;
  }

  Home home_;
  const std::string program_ = built("tests/bin/gridtune-fake-program");
  Json report_;
};

TEST_F(Recorder, CountsDenseLaunchesAndEstimatesTheirTime) {
  record("dense");
  EXPECT_EQ(row("tiny").at("launches"), 100'000);
  EXPECT_EQ(row("tiny").at("time_ns"), 200e6);
  EXPECT_EQ(row("tiny").at("occupancy"), 0.5);
  EXPECT_THAT(row("tiny").at("warnings").get<Words>(),
              ElementsAre("the block is no multiple of 32", "the grid leaves 12 of 16 SMs empty"));
  EXPECT_EQ(row("late").at("time_ns"), 50e6);
  EXPECT_EQ(row("late").at("share"), 0.2);
  EXPECT_EQ(row("late").at("occupancy"), 1);
}

TEST_F(Recorder, EstimatesAKernelThatMissesEverySampleFromItsLaterLaunches) {
  record("changing");
  EXPECT_EQ(row("converging").at("time_ns"), (4 * 20e6) + (900 * 2e3));
  EXPECT_EQ(row("growing").at("time_ns"), (4 * 1e3) + (50 * 290e3));
  EXPECT_EQ(report_.at("kernels").at(0).at("kernel"), "heavy");
}

TEST_F(Recorder, MarksTheTimesThatAreEstimates) {
  record("dense");
  EXPECT_LT(row("tiny").at("timed_launches"), 100'000);
  EXPECT_EQ(row("late").at("timed_launches"), 1);
  const std::string text = home_.gridtune({"record", "--", program_, "dense"}).err;
  EXPECT_THAT(text, HasSubstr(" ~200 ms "));
  EXPECT_THAT(text, HasSubstr(" 50.0 ms "));
}

TEST_F(Recorder, IgnoresImpossibleTimesAndLaunchesThatFailed) {
  record("faulty");
  EXPECT_EQ(row("zero").at("time_ns"), 4000);
  EXPECT_EQ(row("reversed").at("time_ns"), 4000);
  EXPECT_EQ(row("refused").at("launches"), 1);
}

TEST_F(Recorder, CountsTheKernelsOfAGraphWhoseNodesItHasNotSeen) {
  capture("graph");
  EXPECT_EQ(row("once").at("launches"), 5001);
  EXPECT_EQ(row("twice").at("launches"), 10'000);
  EXPECT_EQ(row("twice").at("obstacle"), "it runs only inside a child graph or a conditional node");
  EXPECT_THAT(captured(), ElementsAre("once"));
}

TEST_F(Recorder, TellsKernelsApartThatHadOneHandle) {
  capture("reloaded");
  EXPECT_EQ(row("first").at("launches"), 1);
  EXPECT_EQ(row("second").at("launches"), 2);
  EXPECT_THAT(read_file(row("second").at("capture").get<std::string>()), HasSubstr(".text.second"));
}

TEST_F(Recorder, AddsUpChildProcesses) {
  report_ =
      home_.json({"record", "--", "sh", "-c", R"("$0" reloaded & "$0" reloaded; wait)", program_});
  EXPECT_EQ(row("second").at("launches"), 4);
  EXPECT_EQ(row("second").at("time_ns"), 8000);
}

TEST_F(Recorder, KeepsWhatAKilledProgramDid) {
  capture("killed", 128 + SIGKILL);
  EXPECT_EQ(row("victim").at("launches"), 100);
  EXPECT_EQ(row("victim").at("time_ns"), 200e3);
  EXPECT_THAT(captured(), ElementsAre("victim"));
}

TEST_F(Recorder, SaysThatAnotherProfilerCameFirstAndLetsTheProgramRun) {
  home_.set("FAKE_PROFILER", "1");
  record("reloaded");
  EXPECT_THAT(report_.at("notes").get<Words>(), ElementsAre(HasSubstr("MULTIPLE_SUBSCRIBERS")));
}

TEST_F(Recorder, CapturesTheMemoryThatPointersLeadToForItsOwnerAlone) {
  capture("indirect");
  const std::string path = row("through_table").at("capture");
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_read | perms::owner_write);

  const std::string bytes = read_file(path);
  const Archive archive{bytes};
  const Capture saved = read_capture(archive);
  ASSERT_EQ(saved.memory.size(), 2U);
  const CapturedMemory& table = saved.memory[0];
  const CapturedMemory& values = saved.memory[1];
  EXPECT_EQ(word_at<std::uint64_t>(saved.arguments.at(0), 0), table.address);
  EXPECT_EQ(table.after, table.before);
  EXPECT_EQ(values.before.size(), 4096U);
  EXPECT_EQ(word_at<std::uint64_t>(values.before, 5), 7U);
  EXPECT_EQ(word_at<std::uint64_t>(values.after, 5), 8U);
}

TEST_F(Recorder, SaysWhyALaunchCannotBeReplayedAndGoesOn) {
  capture("unreplayable");
  for (const auto& [kernel, reason] :
       std::map<std::string, std::string>{{"textured", "texture"},
                                          {"on_host", "host's memory"},
                                          {"managed", "managed memory"},
                                          {"through_ipc", "IPC"},
                                          {"too_large", "limit of 1 MiB"},
                                          {"cooperative", "cooperative launch"},
                                          {"clustered", "cluster launch"}}) {
    EXPECT_THAT(row(kernel).at("obstacle").get<std::string>(), HasSubstr(reason));
  }
  EXPECT_THAT(captured(), ElementsAre("plain"));
}

TEST_F(Recorder, GivesTheLightestCapturesPlaceToAHeavierKernel) {
  capture("crowd");
  EXPECT_EQ(captured().size(), 48U);
  EXPECT_THAT(captured(), IsSupersetOf({"heavy", "light_0", "light_46"}));
  EXPECT_THAT(row("light_47").at("obstacle").get<std::string>(), HasSubstr("no room"));
}

TEST_F(Recorder, CapturesAKernelOnceItsTimeHasAddedUp) {
  capture("grows_heavy");
  EXPECT_THAT(captured(), Contains("frequent"));
  EXPECT_THAT(captured(), Not(Contains("light_46")));
}

TEST_F(Recorder, KeepsTheFourHeaviestGeometriesOfAKernel) {
  capture("sizes");
  EXPECT_THAT(captured<int>("/launch/grid/0"), UnorderedElementsAre(8, 16, 32, 64));
}

TEST_F(Recorder, CapturesTheOnlyLaunchAfterAWarmUpThatWasCrowdedOut) {
  capture("warms_up");
  EXPECT_THAT(captured<int>("/launch/grid/0"), Contains(65'536));
  capture("warms_up_early");
  EXPECT_THAT(captured<int>("/launch/grid/0"), Contains(264));
}

TEST_F(Recorder, TriesAFifthGeometryOfLikeSizeAndThenALargerOne) {
  capture("fifth_size");
  EXPECT_THAT(captured<int>("/launch/grid/0"), UnorderedElementsAre(102, 103, 132, 4096));
}

TEST_F(Recorder, TakesFewSnapshotsInVain) {
  // Before and after the first four, and the grids of 100 and 201.
  EXPECT_EQ(home_.gridtune({"record", "-o", "kept", "--", program_, "many_sizes"}).out,
            "12 copies\ndone\n");
}

TEST_F(Recorder, LosesNoCaptureOfRunsThatShareAFolder) {
  std::list<Process> runs;
  for (int i = 0; i < 16; ++i) {
    runs.push_back(home_.start("bin/gridtune", {"record", "-o", "kept", "--", program_, "sizes"}));
  }
  for (Process& run : runs) {
    EXPECT_EQ(run.wait().status, 0);
  }
  const std::filesystem::directory_iterator kept{home_.folder() / "kept"};
  EXPECT_EQ(std::distance(begin(kept), end(kept)), 16 * 4);
}

TEST_F(Recorder, LetsAProgramRunWhoseFilesMayNotBeAsLargeAsACapture) {
  report_ = home_.json({"record", "-o", "kept", "--", "sh", "-c",
                        R"(ulimit -f 512; exec "$0" unreplayable)", program_});
  EXPECT_THAT(row("plain").at("obstacle").get<std::string>(), HasSubstr("File too large"));
}

TEST_F(Recorder, LetsAProgramRunWhoseFilesMayNotBeAsLargeAsItsSurvey) {
  report_ = home_.json(
      {"record", "-o", "kept", "--", "sh", "-c", R"(ulimit -f 1; exec "$0" crowd)", program_});
  EXPECT_THAT(report_.at("notes").get<Words>(), ElementsAre(HasSubstr("incomplete")));
}

TEST_F(Recorder, DoesNotOutgrowItsDiskBySwappingSmallCapturesForLargeOnes) {
  capture("bulky");
  std::uintmax_t bytes = 0;
  for (const std::string& path : captured("/capture")) {
    bytes += std::filesystem::file_size(path);
  }
  EXPECT_LE(bytes, 8U << 20U);
  // A fourth of those would not fit, but all the small ones do.
  EXPECT_THAT(captured(), IsSupersetOf({"bulky_17", "bulky_18", "bulky_19"}));
  EXPECT_EQ(captured().size(), 43U);
}

TEST_F(Recorder, DropsAsManyCapturesAsAHeavierOneNeeds) {
  capture("one_for_many");
  EXPECT_THAT(captured(), Contains("bulky"));
  EXPECT_THAT(captured(), Contains("medium_11"));
  EXPECT_THAT(captured(), Not(Contains("medium_12")));
}

TEST_F(Recorder, KeepsOneCaptureHoweverLowTheLimit) {
  record("crowd", {"--kernel", "*", "--limit", "1"});
  EXPECT_THAT(captured(), ElementsAre("heavy"));
}

TEST_F(Recorder, CapturesNoNodeOfAGraphThatIsOlderThanAnUnload) {
  capture("unloads_under_graphs");
  EXPECT_THAT(captured(), ElementsAre("remade"));
  EXPECT_EQ(obstacle("remade"), "");
  EXPECT_EQ(row("unloaded").at("launches"), 4);
  EXPECT_THAT(obstacle("unloaded"), HasSubstr("a module was unloaded"));
}

TEST_F(Recorder, TriesAGraphsKernelAgainOnceItsTimeHasAddedUp) {
  capture("graph_grows_heavy");
  EXPECT_THAT(captured(), Contains("frequent"));
  EXPECT_THAT(captured(), Not(Contains("rare")));
}

TEST_F(Recorder, GivesUpItsCopiesOnTheGpuOnlyForAnAllocationThatNeedsTheRoom) {
  for (const char* kind : {"array", "array_3d", "mipmap", "allocation_node"}) {
    EXPECT_EQ(capture_on_gpu(kind), "result 0, 4 MiB held\nresult 0, 0 MiB held\ndone\n") << kind;
    EXPECT_THAT(obstacle("large"), HasSubstr("no room")) << kind;
  }
}

TEST_F(Recorder, CapturesThroughTheHostWhenACopyOnTheGpuFails) {
  for (const char* program : {"input_not_held", "output_not_held"}) {
    EXPECT_EQ(capture_on_gpu(program), "0 MiB held\ndone\n") << program;
    EXPECT_THAT(obstacle("large"), HasSubstr(captured_but_slow)) << program;
  }
}

TEST_F(Recorder, GivesADependentLaunchOfAProvedKernelItsReason) {
  record("dependent", {"--tune", "--budget", "1ms"});
  EXPECT_EQ(row("fill").at("advice").at("reason"),
            "an attribute of its launch may depend on its blocks");
}

TEST_F(Recorder, WritesNoCaptureWhileTheDiskIsFullAndLosesNone) {
  capture("disk_fills");
  EXPECT_THAT(captured(), UnorderedElementsAre("before", "again"));
  EXPECT_THAT(obstacle("meanwhile"), HasSubstr("no room"));
}

TEST_F(Recorder, ChoosesOnlyKernelsWhoseShortestSearchesFitTheBudgetTogether) {
  record("slow", {"--kernel", "*", "--budget", "10s"});
  EXPECT_THAT(captured(), ElementsAre("takes_300", "takes_100"));
  EXPECT_THAT(obstacle("takes_480"), HasSubstr("--budget of 12s"));
  EXPECT_THAT(obstacle("takes_200"), HasSubstr("--budget of 24s"));
}

}  // namespace
}  // namespace gridtune::test
