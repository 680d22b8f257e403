// `gridtune run` on a real driver. tests/client/inject has the cases that need no GPU, and
// rewritten_run_test.cpp those of rewritten code.
#include <gmock/gmock.h>

#include "client/cuda/driver.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

class Run : public testing::Test {
 protected:
  void SetUp() override {
    if (const GpuList list = list_gpus(); list.gpus.empty()) {
      GTEST_SKIP() << list.problem;
    }
  }

  /// Expects the output that the program has alone, and returns how many launches were changed.
  std::uint64_t changed_in(const std::string& way, const Words& flags = {}) {
    const Finished alone = home_.start(served_, {way}).wait();
    Words words{"run", "--json", "--", built(served_), way};
    words.insert(words.begin() + 1, flags.begin(), flags.end());
    const Finished served = home_.gridtune(words);
    EXPECT_EQ(served.status, 0) << served;
    EXPECT_EQ(served.err, alone.out) << way;
    report_ = Json::parse(served.out);
    std::uint64_t changed = 0;
    for (const Json& row : report_.at("kernels")) {
      const bool is_changed = row.at("rewritten") == true ||
                              (!row.at("asked").is_null() && row.at("asked") != row.at("launch"));
      changed += is_changed ? row.at("launches").get<std::uint64_t>() : 0;
    }
    return changed;
  }

  [[nodiscard]] std::ptrdiff_t tuned_in_last_run() const {
    return std::ranges::count_if(report_.at("kernels"),
                                 [](const Json& row) { return !row.at("advice").is_null(); });
  }

  Home home_;
  const std::string served_ = "tests/bin/gridtune-served";
  Json report_;
};

TEST_F(Run, ChangesEachLaunchThatAProofCoversAndNoResult) {
  home_.json({"record", "--tune", "--no-rewrites", "--", built(served_), "usual"});
  EXPECT_EQ(home_.json({"list"}).at("kernels").size(), 3U);
  const std::string name = home_.json({"list"}).at("kernels").at(0).at("spec").at("name");
  EXPECT_THAT(home_.gridtune({"show", name}).out, testing::HasSubstr(name));
  home_.json({"report", "-o", "report.html"});
  EXPECT_THAT(read_file(home_.folder() / "report.html"), testing::HasSubstr(name));
  home_.json({"stop"});
  EXPECT_GE(changed_in("usual"), 58U);
  EXPECT_EQ(changed_in("other_sizes"), 3U);
  EXPECT_EQ(changed_in("in_chunks"), 0U);
  EXPECT_EQ(changed_in("with_attributes"), 1U);
  EXPECT_EQ(changed_in("refused"), 0U);
  EXPECT_EQ(changed_in("in_graph"), 20U);
  EXPECT_EQ(changed_in("after_reset"), 2U);
  EXPECT_GT(changed_in("on_threads"), 0U);

  const Finished quiet = home_.gridtune({"run", "--", built(served_), "usual", "in_graph"});
  EXPECT_EQ(quiet.out, home_.start(served_, {"usual", "in_graph"}).wait().out);
  EXPECT_EQ(quiet.err, "");
}

TEST_F(Run, ServesUnderNsightCompute) {
  const auto shell = [this](const std::string& script) {
    return home_.start("/bin/sh", {"-c", script, built("bin/gridtune"), built(served_)}).wait();
  };
  if (shell("command -v ncu").status != 0) {
    GTEST_SKIP() << "no ncu";
  }
  home_.json({"record", "--tune", "--", built(served_), "usual"});
  home_.json({"stop"});
  home_.set("GRIDTUNE_LOG", "1");
  // No kernel has this name, so ncu attaches but needs no right to read the GPU's counters.
  const Finished profiled = shell(
      R"(ncu --target-processes all --kernel-name none --log-file ncu.log "$0" run -- "$1" usual)");
  EXPECT_EQ(profiled.status, 0) << profiled;
  EXPECT_THAT(read_file(home_.folder() / "ncu.log"), testing::HasSubstr("Connected to process"));
  EXPECT_EQ(profiled.out, home_.start(served_, {"usual"}).wait().out);
  EXPECT_THAT(profiled.err, testing::HasSubstr(" runs as "));
}

TEST_F(Run, TunesWhatItDoesNotKnowEvenInAGraph) {
  EXPECT_EQ(changed_in("in_graph", {"--tune"}), 0U);
  EXPECT_EQ(tuned_in_last_run(), 1);
  EXPECT_GE(changed_in("usual", {"--tune"}), 18U);
  EXPECT_EQ(tuned_in_last_run(), 2);
  EXPECT_GE(changed_in("usual", {"--tune"}), 58U);
  EXPECT_EQ(tuned_in_last_run(), 0);
}

TEST_F(Run, GivesUpItsCopiesWhenTheProgramNeedsTheMemory) {
  EXPECT_EQ(changed_in("greedy", {"--tune"}), 0U);
  EXPECT_THAT(report_.at("kernels").at(0).at("obstacle").get<std::string>(),
              testing::HasSubstr("no room"));
}

TEST_F(Run, GivesThemUpForAnotherProcessToo) {
  const Json report =
      home_.json({"record", "--tune", "--", "sh", "-c", "$0 usual && $0 hoarder", built(served_)});
  EXPECT_THAT(report.at("kernels").at(0).at("advice").at("obstacle").get<std::string>(),
              testing::HasSubstr("no room"));
}

TEST_F(Run, TunesAnArrayThatIsMappedInPieces) {
  EXPECT_EQ(changed_in("in_pieces", {"--tune"}), 0U);
  EXPECT_GE(changed_in("in_pieces"), 18U);
}

TEST_F(Run, SavesOnlyTheMemoryThatAKernelCanReach) {
  // Its kernels reach 16 MiB of an allocation of 64. How far a loop goes is not worked out.
  const Json report =
      home_.json({"record", "--tune", "--limit", "20MiB", "--", built(served_), "usual"});
  for (const Json& row : report.at("kernels")) {
    const bool has_gain = !row.at("advice").is_null() && !row.at("advice").at("gain").is_null();
    EXPECT_EQ(has_gain, row.at("kernel") != "count_in_strides") << row;
  }
}

TEST_F(Run, ServesAKeptCaptureAsAnyPluginAndAnotherMachinesExport) {
  const Json recorded =
      home_.json({"record", "--kernel", "count", "-o", "kept", "--", built(served_), "usual"});
  const Json& rows = recorded.at("kernels");
  const auto row =
      std::ranges::find(rows, "count", [](const Json& each) { return each.at("kernel"); });
  const std::string name = row->at("name");
  home_.json({"plugin", "add", row->at("capture")});
  home_.json({"tune", name});
  home_.json({"check", name});
  home_.json({"pin", name, "--block", "96"});
  home_.json({"export", "-o", "winners.json"});
  home_.json({"plugin", "remove", home_.json({"plugin", "list"}).at("plugins").at(0).at("name")});
  EXPECT_EQ(changed_in("other_sizes"), 0U);

  const Home other;
  other.json({"import", home_.folder() / "winners.json"});
  const Finished logged = other.gridtune({"run", "--summary", "--", built(served_), "other_sizes"});
  EXPECT_THAT(logged.err, testing::AllOf(testing::HasSubstr("changed 2 of 4 launches"),
                                         testing::HasSubstr(", 96>>>")));
}

}  // namespace
}  // namespace gridtune::test
