// A winner is served only while the evidence for it holds.
#include "db/sqlite.hpp"
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t tuned_size = 1 << 20;

class Evidence : public FakeGpu {
 protected:
  explicit Evidence(FakeKernel kernel = {.name = "dot"}) : dot_(std::move(kernel)) {
    add({dot_});
    home.json({"tune", "dot"});
  }

  /// As a race or new inputs would, which leave the device code and its hash as they are.
  void misbehave(Mischief mischief, std::uint32_t threads, Moment at = Moment::launch) {
    FakeKernel changed = dot_;
    changed.mischief = mischief;
    changed.mischief_threads = threads;
    changed.mischief_at = at;
    home.write(std::filesystem::directory_iterator{home.folder() / "plugins"} -> path(),
               fake_plugin({changed}));
  }
  [[nodiscard]] Origin origin(std::uint64_t size = tuned_size) const {
    return served(dot_, size).origin;
  }
  [[nodiscard]] std::uint64_t suspended() const {
    return home.json({"list"}).at("kernels").at(0).at("suspended");
  }

  const FakeKernel dot_;
};

/// Each block has one launch, so a sweep fails if every block but the default's is wrong.
class ExactGridEvidence : public Evidence {
 protected:
  ExactGridEvidence() : Evidence({.name = "dot", .contract = complete(Contract{})}) {}
};

TEST_F(Evidence, ALaunchThatFailsCheckIsWithdrawnFromEverySizeAndFromImports) {
  home.json({"pin", "dot", "--size", "2^16"});
  home.json({"export", "-o", "before.json"});
  misbehave(Mischief::wrong_output, 128);
  const Finished checked = home.gridtune({"check", "dot", "--size", "2^20"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out, HasSubstr("withdrew the winners of 2 sizes"));
  home.json({"import", "before.json"});
  EXPECT_EQ(origin(), Origin::default_launch);
  EXPECT_EQ(origin(1 << 16), Origin::default_launch);
  EXPECT_THAT(home.gridtune({"history", "dot"}).out, HasSubstr("failed verification"));
}

TEST_F(Evidence, ALaunchThatFailedCheckWhileItWasNoWinnerComesBackByNoRollbackOrImport) {
  home.json({"pin", "dot", "--size", "2^20", "--block", "512"});
  home.json({"unpin", "dot"});
  home.json({"export", "-o", "slow.json"});
  home.json({"tune", "dot"});
  ASSERT_EQ(served(dot_, tuned_size).block.x, 128U);
  misbehave(Mischief::wrong_output, 512);
  EXPECT_EQ(home.gridtune({"check", "dot"}).status, 1);
  EXPECT_TRUE(refused(home.gridtune({"rollback", "dot"}), 1, "still trusted"));

  Json exported = Json::parse(read_file(home.folder() / "slow.json"));
  for (Json& result : exported.at("winners").at(0).at("results")) {
    result.at("result").at("pinned") = true;
  }
  home.json({"import", home.write("pins.json", dump(exported))});
  EXPECT_EQ(served(dot_, tuned_size).block.x, 128U);
}

TEST_F(Evidence, ALaunchThatFailedCheckWinsNoSweepOrPinUntilACheckPassesThere) {
  misbehave(Mischief::wrong_output, 128);
  EXPECT_EQ(home.gridtune({"check", "dot", "--size", "1000000"}).status, 1);
  misbehave(Mischief::none, 0);  // as a race that seldom shows
  EXPECT_THAT(home.gridtune({"tune", "dot"}).out, HasSubstr("have failed before"));
  EXPECT_NE(served(dot_, tuned_size).block.x, 128U);
  EXPECT_EQ(home.gridtune({"pin", "dot", "--block", "128"}).status, 1);

  EXPECT_THAT(home.gridtune({"check", "dot"}).out, HasSubstr("1000000"));
  home.json({"tune", "dot"});
  EXPECT_EQ(served(dot_, tuned_size).block.x, 128U);
}

TEST_F(ExactGridEvidence, ALaunchThatWasWrongInAFailedSweepOrPinWinsNoLaterOne) {
  for (const Words& command : {Words{"tune", "dot"}, Words{"pin", "dot", "--block", "128"}}) {
    home.json({"forget", "dot"});
    misbehave(Mischief::wrong_output, 256, Moment::other_launches);
    ASSERT_EQ(home.gridtune(command).status, 1);
    misbehave(Mischief::none, 0);  // as a race that seldom shows
    EXPECT_THAT(home.gridtune({"tune", "dot"}).out, HasSubstr("have failed before"));
    EXPECT_NE(served(dot_, tuned_size).block.x, 128U);

    home.json({"check", "dot"});
    home.json({"tune", "dot"});
    EXPECT_EQ(served(dot_, tuned_size).block.x, 128U);
  }
}

TEST_F(ExactGridEvidence, AWinnerIsWithdrawnIfItsLaunchFailsAtASizeOutsideItsRange) {
  home.json({"forget", "dot"});
  home.json({"tune", "dot", "--size", "2^16"});
  misbehave(Mischief::wrong_output, 128, Moment::large_size);
  EXPECT_THAT(home.gridtune({"pin", "dot", "--size", "2^20", "--block", "128"}).out,
              HasSubstr("withdrew the winner of 2^16"));
  EXPECT_EQ(origin(1 << 16), Origin::default_launch);
  EXPECT_EQ(suspended(), 0U);
}

TEST_F(ExactGridEvidence, ACheckInWhichAStoredWinnerFailsClearsNoEarlierFailure) {
  // As a failure on another model of GPU would, this leaves the winners of 128 threads suspended.
  misbehave(Mischief::wrong_output, 128);
  ASSERT_EQ(home.gridtune({"check", "dot", "--size", "2^20"}).status, 1);
  sqlite::Connection{home.folder() / "gridtune.db"}.execute(
      "UPDATE winners SET retired = NULL, failed = 0, criteria = 'suspended'");

  misbehave(Mischief::wrong_output, 128, Moment::odd_size);
  EXPECT_EQ(home.gridtune({"check", "dot", "--size", "2^20", "--size", "2^16"}).status, 1);
  misbehave(Mischief::none, 0);
  EXPECT_EQ(home.gridtune({"pin", "dot", "--block", "128"}).status, 1);
}

TEST_F(ExactGridEvidence, ACheckOfAnotherSizeBringsBackNoWinnerWhoseLaunchHasFailed) {
  // As a failure on another model of GPU would, this leaves the winners of 128 threads suspended.
  misbehave(Mischief::wrong_output, 128, Moment::large_size);
  ASSERT_EQ(home.gridtune({"check", "dot", "--size", "2^20"}).status, 1);
  sqlite::Connection{home.folder() / "gridtune.db"}.execute(
      "UPDATE winners SET retired = NULL, failed = 0, criteria = 'suspended'");

  EXPECT_THAT(home.gridtune({"check", "dot", "--size", "2^16"}).out,
              HasSubstr("will stay suspended: the same launch has failed verification at 2^20"));
  EXPECT_EQ(origin(1 << 16), Origin::default_launch);
  EXPECT_EQ(suspended(), 2U);

  misbehave(Mischief::none, 0);
  home.json({"check", "dot"});
  EXPECT_EQ(origin(1 << 16), Origin::tuned);
  EXPECT_EQ(suspended(), 0U);
}

TEST_F(Evidence, ASuspendedWinnerIsNotRolledBack) {
  home.json({"pin", "dot", "--block", "512"});
  home.json({"unpin", "dot"});
  misbehave(Mischief::wrong_output, 256);
  EXPECT_EQ(home.gridtune({"check", "dot"}).status, 1);
  EXPECT_TRUE(refused(home.gridtune({"rollback", "dot"}), 1, "still trusted"));
}

TEST_F(Evidence, AServedPolicyThatFailsToBePinnedIsWithdrawn) {
  misbehave(Mischief::wrong_output, 128);
  EXPECT_EQ(home.gridtune({"pin", "dot", "--block", "128"}).status, 1);
  EXPECT_EQ(origin(), Origin::default_launch);
}

TEST_F(Evidence, AFailureOfAnotherLaunchLeavesTheWinners) {
  misbehave(Mischief::wrong_output, 96);
  EXPECT_EQ(home.gridtune({"check", "dot"}).status, 1);
  EXPECT_EQ(origin(), Origin::tuned);
}

TEST_F(Evidence, ASweepInWhichNearlyEveryLaunchFaultsWithdrawsAWinnerThatDoesToo) {
  misbehave(Mischief::fault, 256, Moment::other_launches);
  EXPECT_EQ(home.gridtune({"tune", "dot"}).status, 1);
  EXPECT_EQ(origin(), Origin::default_launch);
  EXPECT_EQ(origin(1 << 16), Origin::default_launch);
}

TEST_F(Evidence, WinnersAreSuspendedWhileTheDefaultIsWrong) {
  for (const char* command : {"check", "tune"}) {
    misbehave(Mischief::wrong_output, 256);
    EXPECT_THAT(home.gridtune({command, "dot"}).out, HasSubstr("suspended the winners of 2 sizes"));
    EXPECT_EQ(origin(), Origin::default_launch);
    EXPECT_EQ(suspended(), 2U);

    misbehave(Mischief::none, 0);
    EXPECT_THAT(home.gridtune({"check", "dot"}).out, HasSubstr("passed verification again"));
    EXPECT_EQ(origin(), Origin::tuned);
    EXPECT_EQ(suspended(), 0U);
  }
}

TEST_F(Evidence, WhatFailsOnOneModelIsSuspendedOnTheOthers) {
  home.json({"export", "-o", "all.json"});
  std::string text = read_file(home.folder() / "all.json");
  for (std::size_t at = 0; (at = text.find("Fake GPU", at)) != std::string::npos;) {
    text.replace(at, 4, "Next");
  }
  home.json({"import", home.write("next.json", text)});
  DeviceModel next = fake_device().model;
  next.name = "Next GPU";
  ASSERT_EQ(served(dot_, tuned_size, next).origin, Origin::tuned);

  home.json({"pin", "dot", "--block", "512"});
  misbehave(Mischief::wrong_output, 128);
  EXPECT_EQ(home.gridtune({"check", "dot"}).status, 1);
  EXPECT_EQ(served(dot_, tuned_size, next).origin, Origin::default_launch);
  EXPECT_EQ(suspended(), 2U);
}

TEST_F(Evidence, CheckAndTuneByNameUseTheEditedFile) {
  FakeKernel edited = dot_;
  edited.mischief = Mischief::wrong_output;
  edited.mischief_threads = 128;
  home.write("fake.so", fake_plugin({edited, {.name = "other"}}));
  const Finished checked = home.gridtune({"check", "dot"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out, AllOf(HasSubstr("0 of 1 kernel passed"), HasSubstr("has changed")));
  EXPECT_EQ(served(dot_, tuned_size).block.x, 128U) << "the build that is registered was right";

  EXPECT_THAT(home.gridtune({"tune", "dot"}).out, HasSubstr("has changed"));
  EXPECT_EQ(origin(), Origin::tuned);
  EXPECT_NE(served(dot_, tuned_size).block.x, 128U);
  EXPECT_THAT(home.gridtune({"tune"}).out, Not(HasSubstr("has changed")));
}

TEST_F(Evidence, AFileThatIsGoneLeavesTheCopyAndABrokenOneIsAnError) {
  home.write("fake.so", fake_plugin({{.name = "renamed"}}));
  EXPECT_TRUE(refused(home.gridtune({"check", "dot"}), 1, "no longer has the kernel \"dot\""));
  home.write("fake.so", "half a file");
  EXPECT_TRUE(refused(home.gridtune({"tune", "dot"}), 1, "fake.so"));
  EXPECT_EQ(origin(), Origin::tuned);
  std::filesystem::remove(home.folder() / "fake.so");
  EXPECT_EQ(home.json({"check", "dot"}).at("passed"), true);
}

/// Its fastest variant is right under any tolerance but zero.
class EditedCriteria : public FakeGpu {
 protected:
  EditedCriteria() {
    home.write("k.cu", "__global__ void k(float* y) { KIND(COST); }");
    home.json({"tune", manifest("0.5")});
  }

  std::string manifest(const std::string& tolerance) {
    return home.write("k.toml", fmt::format(R"(
      source = "k.cu"
      kernel = "k"
      sizes = [4096]
      arguments = [{{ type = "float", role = "out", length = "n" }}]
      tolerance = {{ relative = {} }}
      parameters = {{ COST = [4, 1], KIND = ["right", "inexact"] }}
      restrictions = ['(COST == 1) == (KIND == "inexact")'])",
                                            tolerance));
  }
  [[nodiscard]] bool serves_the_inexact_variant() const {
    return home.gridtune({"query", "k", "--size", "4096", "--device", "Fake GPU"})
               .out.find("inexact") != std::string::npos;
  }
};

TEST_F(EditedCriteria, SuspendTheWinnersUntilTheyPassAgain) {
  ASSERT_TRUE(serves_the_inexact_variant());
  EXPECT_THAT(home.gridtune({"plugin", "add", manifest("0.25")}).out,
              HasSubstr("1 winner suspended"));
  EXPECT_FALSE(serves_the_inexact_variant());
  EXPECT_THAT(home.gridtune({"list"}).out, HasSubstr("suspended until checked"));
  manifest("0.25 ");  // other bytes, with the same meaning
  home.json({"check", "k"});
  EXPECT_TRUE(serves_the_inexact_variant());
}

TEST_F(EditedCriteria, LeaveAWinnerThatStillPassesTheIncumbent) {
  manifest("0.25");
  EXPECT_EQ(home.json({"tune", "k"}).at("results").at(0).at("decision"), "kept-incumbent");
  EXPECT_TRUE(serves_the_inexact_variant());
}

TEST_F(EditedCriteria, SuspendAWinnerThatFailsThemInACheckUntilTheEditIsUndone) {
  manifest("0");
  EXPECT_EQ(home.gridtune({"check", "k"}).status, 1);
  EXPECT_FALSE(serves_the_inexact_variant());
  manifest("0.5");
  home.json({"check", "k"});
  EXPECT_TRUE(serves_the_inexact_variant());
}

TEST_F(EditedCriteria, EndAWinnerThatFailsThemInASweepOfAnotherSize) {
  manifest("0");
  EXPECT_THAT(home.gridtune({"tune", "k", "--size", "2^20"}).out, HasSubstr("withdrew the winner"));
  EXPECT_FALSE(serves_the_inexact_variant());
  EXPECT_EQ(home.json({"list"}).at("kernels").at(0).at("suspended"), 0);
}

}  // namespace
}  // namespace gridtune::test
