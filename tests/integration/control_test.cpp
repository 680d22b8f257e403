// pin, unpin, history, rollback and forget, as applications see them; and the report.
#include "client/protocol/daemon_messages.hpp"
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t n = 1 << 20;

class Control : public FakeGpu {
 protected:
  Control() {
    add({dot_});
    home.json({"tune", "dot"});
  }

  void pin_block(const std::string& block) {
    home.json({"pin", "dot", "--size", "2^20", "--block", block, "--blocks-per-sm", "2"});
  }
  [[nodiscard]] std::uint32_t block_at(std::uint64_t size) const {
    return served(dot_, size).block.x;
  }
  /// As new inputs would, which leave the device code and so the winners as they are.
  void change_behaviour() {
    home.write(std::filesystem::directory_iterator{home.folder() / "plugins"} -> path(),
               fake_plugin({dot_}));
  }

  FakeKernel dot_{.name = "dot", .mischief = Mischief::wrong_output, .mischief_threads = 64};
};

TEST_F(Control, APinOutlastsSweepsAtItsSizeAndNearItUntilItIsFreed) {
  pin_block("512");
  const Answer pinned = served(dot_, n - 5000);
  EXPECT_EQ(pinned.origin, Origin::pinned);
  EXPECT_EQ(pinned.block.x, 512U);
  EXPECT_EQ(pinned.grid.x, 2 * fake_device().model.sm_count);

  const Finished swept = home.gridtune({"tune", "dot", "--size", "2^20", "--size", "1043576"});
  EXPECT_THAT(swept.out, HasSubstr("keep their pins"));
  EXPECT_EQ(served(dot_, n), pinned);
  EXPECT_EQ(served(dot_, n - 5000), pinned);
  EXPECT_TRUE(refused(home.gridtune({"forget", "dot", "--size", "2^20"}), 1, "unpin"));
  EXPECT_TRUE(refused(home.gridtune({"rollback", "dot", "--size", "2^20"}), 1, "unpin"));

  home.json({"unpin", "dot"});
  EXPECT_EQ(served(dot_, n).origin, Origin::tuned);
  home.json({"tune", "dot"});
  EXPECT_EQ(block_at(n), 128U);
}

TEST_F(Control, PinningWithoutABlockHoldsTodaysWinners) {
  EXPECT_EQ(home.json({"pin", "dot"}).at("served").size(), 2U);
  EXPECT_EQ(served(dot_, 1 << 16).origin, Origin::pinned);
  EXPECT_EQ(block_at(n), 128U);
  EXPECT_THAT(home.gridtune({"pin", "dot"}).out, HasSubstr("already"));
}

TEST_F(Control, APinThatIsWrongOrOutsideTheContractChangesNothing) {
  add({{.name = "flat", .contract = complete(Contract{}.powers_of_two())}}, "flat.so");
  const std::string table = read_file(home.folder() / "table");
  const auto pin = [this](Words words) {
    words.insert(words.begin(), "pin");
    return home.gridtune(words);
  };
  EXPECT_TRUE(refused(pin({"dot", "--block", "64"}), 1, "cannot be pinned"));
  EXPECT_TRUE(refused(pin({"dot", "--block", "16"}), 1, "only a block that sweeps try"));
  EXPECT_TRUE(refused(pin({"dot", "--block", "2^32"}), 2, "1024 threads"));
  EXPECT_TRUE(refused(pin({"dot", "--block", "32", "--blocks-per-sm", "nan"}), 2, "nan"));
  EXPECT_TRUE(refused(pin({"dot", "--blocks-per-sm", "2"}), 2, "needs --block"));
  EXPECT_TRUE(refused(pin({"dot", "--size", "5"}), 1, "no winner"));
  EXPECT_TRUE(refused(pin({"dot", "--size", "8x8"}), 2, "1 axis"));
  EXPECT_TRUE(refused(pin({"dot", "--device", "Other"}), 1, "only on"));
  EXPECT_TRUE(refused(pin({"flat", "--block", "96"}), 1, "does not allow"));
  EXPECT_TRUE(refused(pin({"flat", "--block", "32", "--blocks-per-sm", "2"}), 1, "grid_stride"));
  EXPECT_TRUE(refused(pin({"nothing"}), 1, "unknown kernel"));
  EXPECT_EQ(read_file(home.folder() / "table"), table);
}

TEST_F(Control, EachRollbackGoesOnePolicyFurtherBackAndHistoryTellsIt) {
  home.json({"tune", "dot"});
  pin_block("512");
  pin_block("1024");
  home.json({"unpin", "dot"});
  home.json({"rollback", "dot"});
  EXPECT_EQ(block_at(n), 512U);
  home.json({"rollback", "dot", "--size", "1e6"});
  EXPECT_EQ(block_at(n), 128U);
  EXPECT_TRUE(refused(home.gridtune({"rollback", "dot"}), 1, "came before"));

  std::vector<std::string> told;
  const std::vector<WinnerPeriod> history =
      home.json({"history", "dot", "--size", "2^20"}).at("history");
  told.reserve(history.size());
  for (const WinnerPeriod& period : history) {
    told.push_back(fmt::format("{} {}{}", Json(period.cause).get<std::string>(),
                               period.result.policy.block.x, period.until ? "" : " now"));
  }
  EXPECT_THAT(told, ElementsAre("rolled-back 128 now", "rolled-back 512", "unpinned 1024",
                                "pinned 1024", "pinned 512", "tuned 128"));
}

TEST_F(Control, NoRollbackReturnsToAPolicyThatHasFailed) {
  dot_.mischief_threads = 128;
  change_behaviour();
  home.json({"tune", "dot"});
  EXPECT_NE(block_at(n), 128U);
  EXPECT_TRUE(refused(home.gridtune({"rollback", "dot"}), 1, "still trusted"));
  EXPECT_THAT(home.gridtune({"history", "dot"}).out, HasSubstr("failed verification"));
}

TEST_F(Control, AForgottenSizeGetsTheDefaultAndStaysInHistory) {
  home.json({"forget", "dot", "--size", "2^20"});
  EXPECT_EQ(served(dot_, n).origin, Origin::default_launch);
  EXPECT_EQ(block_at(1 << 16), 128U);
  EXPECT_EQ(home.json({"history", "dot"}).at("history").size(), 2U);
}

TEST_F(Control, QueryRefusesTheTableThatAnApplicationWould) {
  namespace fs = std::filesystem;
  fs::permissions(home.folder() / "table", fs::perms::others_write, fs::perm_options::add);
  const Json answer = home.json({"query", "dot", "--size", "2^20", "--device", "Fake GPU"});
  EXPECT_EQ(answer.at("origin"), "default");
  EXPECT_THAT(answer.at("note").get<std::string>(), HasSubstr("any user could have written it"));
}

TEST_F(Control, TheReportAndCsvKeepAHostileNameAsText) {
  const std::string name = "=cmd|'<script>\",\x1b";
  add({{.name = name}}, "hostile.so");
  home.json({"tune", name});
  home.json({"tune", "dot", "--exhaustive"});
  pin_block("512");
  home.json({"report", "-o", "report.html"});
  EXPECT_THAT(read_file(home.folder() / "report.html"),
              AllOf(Not(HasSubstr("<script")), HasSubstr("=cmd|&#39;&#60;script&#62;&#34;,\\x1b"),
                    HasSubstr("Rejected candidates"), HasSubstr("<td class=text>pinned")));
  EXPECT_TRUE(refused(home.gridtune({"report", "-o", "table"}), 1, "own files"));

  const std::string quoted = "\r\n\"'=cmd|'<script>\"\",\\x1b\",Fake GPU,false,";
  EXPECT_THAT(home.gridtune({"list", "--csv"}).out, HasSubstr(quoted + "65536,1,1,"));
  EXPECT_THAT(home.gridtune({"show", name, "--csv"}).out, HasSubstr(quoted + "1048576,1,1,128,"));
}

}  // namespace
}  // namespace gridtune::test
