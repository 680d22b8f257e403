// `gridtune record` on programs for which the answers are known.
#include <gmock/gmock.h>

#include <csignal>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Record : public NeedsGpu {
 protected:
  /// The rows of the report, by kernel.
  std::map<std::string, Json> record(Words words, int status = 0) const {
    words.insert(words.begin(), {"record", "--json"});
    const Finished finished = home_.gridtune(words);
    EXPECT_EQ(finished.status, status) << finished;
    const Json report = Json::parse(finished.out);
    EXPECT_EQ(report.at("notes"), Json::array());
    std::map<std::string, Json> rows;
    for (const Json& row : report.at("kernels")) {
      rows[row.at("kernel")] = row;
    }
    return rows;
  }

  static Advice advice_of(const Json& row) {
    EXPECT_EQ(row.at("obstacle"), "") << row.at("kernel");
    return row.at("advice");
  }

  Home home_;
  const std::string known_ = built("tests/bin/gridtune-recorded");
  const std::string unreplayable_ = built("tests/bin/gridtune-unreplayable");
};

TEST_F(Record, LeavesOutputAndStatusAloneEvenWhileItCaptures) {
  for (const char* program : {"tests/bin/gridtune-recorded", "tests/bin/gridtune-unreplayable"}) {
    const Finished alone = home_.start(program, {}).wait();
    const Finished recorded = home_.gridtune({"record", "--kernel", "*", "--", built(program)});
    EXPECT_EQ(recorded.out, alone.out);
    EXPECT_EQ(recorded.status, alone.status);
    EXPECT_THAT(recorded.err, HasSubstr("Kept "));
  }
}

TEST_F(Record, CountsEveryLaunchOfAProgramThatIsTooDenseToTraceInFull) {
  const Json row = record({"--", known_, "many"}).at("nearly_empty");
  EXPECT_EQ(row.at("launches"), 200'000);
  EXPECT_GT(row.at("time_ns"), 0);
  EXPECT_GT(row.at("occupancy"), 0);
  EXPECT_THAT(row.at("warnings").get<Words>(),
              testing::ElementsAre(HasSubstr("multiple of 32"), HasSubstr("SMs empty")));
}

TEST_F(Record, TimesAKernelThatFirstComesBetweenTwoSamples) {
  const Json row = record({"--", known_, "late"}).at("lasts");
  EXPECT_EQ(row.at("launches"), 20);
  EXPECT_GT(row.at("time_ns"), 39e6);  // The kernel itself watches the clock.
}

TEST_F(Record, DoesNotTakeAKernelsLongLaunchesForItsUsualOnes) {
  const Json row = record({"--", known_, "uneven"}).at("lasts");
  EXPECT_EQ(row.at("launches"), 100'100);
  // The long ones watch the clock. A mean over all that were traced would make it 5 s.
  EXPECT_THAT(row.at("time_ns").get<double>(),
              testing::AllOf(testing::Gt(0.2e9), testing::Lt(1.5e9)));
}

TEST_F(Record, TimesAndCapturesAHeavyKernelThatComesOnceAndLast) {
  EXPECT_GT(record({"--", known_, "crowd"}).at("lasts").at("time_ns"), 49e6);
  const Json row = record({"-o", "captures", "--", known_, "crowd"}).at("lasts");
  EXPECT_EQ(row.at("obstacle"), "");
  EXPECT_NE(row.at("capture"), "");
}

TEST_F(Record, CountsTheLaunchesOfAllThreadsAndSpoilsNoneOfTheirGraphs) {
  const Finished alone = home_.start("tests/bin/gridtune-recorded", {"threads"}).wait();
  const Finished recorded =
      home_.gridtune({"record", "--json", "-o", "captures", "--", known_, "threads"});
  ASSERT_EQ(alone.status, 0) << alone;
  ASSERT_EQ(recorded.status, 0) << recorded;
  EXPECT_EQ(recorded.err, alone.out);
  const Json rows = Json::parse(recorded.out).at("kernels");
  EXPECT_EQ(rows.size(), 25U);
  for (const Json& row : rows) {
    EXPECT_EQ(row.at("launches"), 800) << row;
  }
  EXPECT_THAT(recorded.out, HasSubstr(".capture"));
}

TEST_F(Record, KeepsWhatAProgramDidBeforeItWasKilled) {
  const Json row =
      record({"-o", "captures", "--", known_, "crash"}, 128 + SIGKILL).at("nearly_empty");
  EXPECT_EQ(row.at("launches"), 100);
  EXPECT_GT(row.at("time_ns"), 0);

  const std::string capture = row.at("capture");
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(capture).permissions(), perms::owner_read | perms::owner_write);
  EXPECT_EQ(home_.json({"tune", "--unproved", capture}).at("advice").at(0).at("obstacle"), "");
}

TEST_F(Record, LetsAProgramGoOnWhoseKernelWaitsForIt) {
  const Finished finished = home_.gridtune({"record", "-o", "captures", "--", known_, "waits"});
  EXPECT_EQ(finished.out, "saw 1\n");
  EXPECT_THAT(finished.err, HasSubstr("it did not end within 3 s"));
}

class RecordByEitherMeans : public Record, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(ProofOrExperiment, RecordByEitherMeans, testing::Bool());

TEST_P(RecordByEitherMeans, GivesTheKnownAdviceAndStoresOnlyWhatIsProved) {
  const bool by_proof = GetParam();
  Words words{"--tune", "--kernel", "*", "--", known_};
  words.insert(words.begin(), by_proof ? 0 : 1, "--unproved");
  const auto rows = record(words);
  ASSERT_EQ(rows.size(), 7U);
  EXPECT_THAT(rows.at("tiny_blocks").at("warnings").get<Words>(),
              Contains("very many tiny blocks"));

  const Advice tiny = advice_of(rows.at("tiny_blocks"));
  ASSERT_TRUE(tiny.gain);
  EXPECT_EQ(tiny.proved, by_proof);
  EXPECT_GT(tiny.gain->launch.block.x, 32U);
  EXPECT_TRUE(tiny.gain->bit_identical);

  const Advice best = advice_of(rows.at("already_best"));
  EXPECT_TRUE(best.freedoms.block_with_threads_kept);
  EXPECT_LT(best.speed_up(), 1.05);

  const Advice own = advice_of(rows.at("own_block"));
  EXPECT_EQ(dump(own.freedoms), dump(AllowedChanges{}));
  EXPECT_FALSE(own.gain);
  EXPECT_EQ(own.reason.starts_with("it uses shared memory"), by_proof) << own.reason;

  const Advice strided = advice_of(rows.at("through_struct"));
  EXPECT_EQ(dump(strided.freedoms), dump(AllowedChanges{true, true, true}));
  ASSERT_TRUE(strided.gain);
  EXPECT_GT(strided.gain->launch.blocks(), 64U);

  const Advice unguarded = advice_of(rows.at("unguarded_sum"));
  const Launch covering = unguarded.gain ? unguarded.gain->launch : unguarded.present;
  EXPECT_EQ(covering.blocks() * covering.block.volume(), 31'251U * 32);
  EXPECT_TRUE(!by_proof || !unguarded.gain || unguarded.gain->contract.axes[0].block_divides != 0);

  for (const char* kernel : {"tiny_blocks", "stale_copy", "stale_clamp"}) {
    const Advice advice = advice_of(rows.at(kernel));
    EXPECT_EQ(dump(advice.freedoms), dump(AllowedChanges{.block_with_threads_kept = true}))
        << kernel;
    const Launch advised = advice.gain ? advice.gain->launch : advice.present;
    EXPECT_GE(advised.blocks() * advised.block.volume(), 12'000'000U) << kernel;
  }
  EXPECT_EQ(home_.json({"list"}).at("kernels").size(), by_proof ? 7U : 0U);
}

TEST_F(Record, VerifiesALaunchWithTheScalarsOfLaterCalls) {
  const auto rows =
      record({"--tune", "--unproved", "-o", "captures", "--kernel", "*", "--", known_, "calls"});
  const Json& row = rows.at("reverse_runs");
  const Advice kept = home_.json({"tune", "--unproved", row.at("capture")}).at("advice").at(0);
  EXPECT_FALSE(home_.json({"tune", row.at("capture")}).at("advice").at(0).get<Advice>().gain);
  for (const Advice& advice : {advice_of(row), kept}) {
    EXPECT_EQ(advice.other_calls, 8U);
    EXPECT_EQ(advice.unfit_calls, 0U);
    EXPECT_EQ(advice.gain.value().launch, (Launch{8, 512}));
  }
  EXPECT_EQ(advice_of(rows.at("through_struct")).unfit_calls, 1U);
}

TEST_F(Record, SaysWhyALaunchCannotBeReplayedAndGoesOn) {
  const auto rows =
      record({"--tune", "--unproved", "--kernel", "*", "--limit", "4MiB", "--", unreplayable_}, 3);
  std::map<std::string, std::string> reasons{{"textured", "texture"},
                                             {"on_host", "host's memory"},
                                             {"cooperative", "cooperative"},
                                             {"too_large", "limit of 4 MiB"},
                                             {"through_ipc", "IPC"}};
  if (list_gpus().gpus.front().model.compute_major >= 9) {
    reasons["clustered"] = "cluster";
  }
  for (const auto& [kernel, reason] : reasons) {
    EXPECT_THAT(rows.at(kernel).at("obstacle").get<std::string>(), HasSubstr(reason));
  }
  EXPECT_EQ(rows.at("in_graph").at("launches"), 2000);
  EXPECT_EQ(rows.at("in_graph").at("obstacle"), "");
  EXPECT_TRUE(advice_of(rows.at("plain")).freedoms.block_with_threads_kept);
}

}  // namespace
}  // namespace gridtune::test
