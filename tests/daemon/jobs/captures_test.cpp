// What becomes of the winners of proved captures.
#include "tests/daemon/service_fixture.hpp"

namespace gridtune {
namespace {

class Captures : public ServiceTest {
 protected:
  /// Tunes a capture of each size in one job, as `record --tune` does.
  std::vector<Advice> advise(const std::vector<std::uint64_t>& sizes, double least_saving_ns = 0) {
    AdviseRequest request;
    std::vector<UnregisteredPlugin> captures;
    for (const std::uint64_t size : sizes) {
      const std::string path = folder.write("k.capture", "");
      request.captures.push_back({.path = path, .least_saving_ns = least_saving_ns});
      captures.push_back({std::make_shared<const std::string>(path), {fake_capture("k", size)}});
    }
    return finish(submit(plan_advice(request, captures))).advice;
  }

  /// The block of each winner in the table.
  std::vector<std::uint64_t> served() {
    restart();
    settle();
    std::vector<std::uint64_t> blocks;
    for (const TableSection& section : published("k")) {
      EXPECT_TRUE(section.is_proved);
      for (const TableWinner& winner : section.winners) {
        blocks.push_back(winner.policy.block.volume());
      }
    }
    return blocks;
  }
};

TEST_F(Captures, AreStoredForNearbySizesAndCanBePinnedAndForgotten) {
  const Advice advice = advise({large}).at(0);
  EXPECT_EQ(advice.gain.value().launch, (Launch{large / 512, 512}));
  EXPECT_EQ(advice.stored_as, "k");
  EXPECT_EQ(winners("k").at(0).range, (SizeRange{large / 16, large * 16}));

  service->control().pin({"k"});
  host.best_threads = 256;
  advise({large});
  EXPECT_THAT(served(), testing::ElementsAre(512));
  service->control().unpin({"k"});
  service->control().forget({"k"});
  EXPECT_THAT(served(), testing::IsEmpty());
}

TEST_F(Captures, AKernelWithNoFreedomIsRewrittenUnlessThatIsTurnedOff) {
  host.has_ptx = true;
  KernelSpec spec = fake_capture("k", 1 << 22);
  spec.capture.proved = spec.capture.proved.value().blocks({Dim3{64}});
  spec.capture.reason = "it uses shared memory";
  const std::string path = folder.write("k.capture", "");
  for (const bool rewrites : {false, true}) {
    const AdviseRequest request{.captures = {{path}}, .rewrites = rewrites};
    const Advice advice =
        finish(submit(plan_advice(request, {{std::make_shared<const std::string>(path), {spec}}})))
            .advice.at(0);
    EXPECT_EQ(advice.rewritten.has_value(), rewrites);
    EXPECT_FALSE(advice.proved || advice.gain || advice.freedoms.block_with_threads_kept);
    EXPECT_EQ(advice.reason, spec.capture.reason);
  }
  EXPECT_THAT(served(), testing::ElementsAre(64));
}

TEST_F(Captures, ARollbackUndoesARewrite) {
  advise({1 << 24});
  host.has_ptx = true;
  advise({1 << 24});
  EXPECT_THAT(winners("k").at(0).rewritten, testing::SizeIs(1));
  service->control().rollback({"k"});
  EXPECT_THAT(winners("k").at(0).rewritten, testing::IsEmpty());
}

TEST_F(Captures, OneWrongRewriteEndsTheServingOfEverySize) {
  host.has_ptx = true;
  ASSERT_TRUE(advise({1 << 24}).at(0).rewritten);
  host.has_race = true;
  const Advice advice = advise({1 << 22}).at(0);
  EXPECT_FALSE(advice.gain || advice.rewritten);
  EXPECT_THAT(advice.reason, testing::HasSubstr("gave another result"));
  EXPECT_THAT(served(), testing::IsEmpty());
}

TEST_F(Captures, ACheckVerifiesRewrittenCodeToo) {
  host.has_ptx = true;
  add("k.capture", fmt::format("k 0 {}\n", 1 << 24));
  tune({{"k"}});
  const auto mistakes = [this] {
    return finish(submit(plan_check({.kernels = {"k"}}, {}, service->store(), service->plugins())))
        .checks.at(0)
        .mistakes;
  };
  EXPECT_THAT(mistakes(), testing::IsEmpty());
  host.has_race = true;
  EXPECT_THAT(mistakes().at(0).example, testing::HasSubstr("its rewritten code gives another"));
  EXPECT_THAT(served(), testing::ElementsAre(512));
  EXPECT_THAT(published("k").at(0).winners.at(0).rewritten, testing::IsEmpty());

  // A race may not show the next time.
  host.has_race = false;
  EXPECT_THAT(tune({{"k"}}).notes, testing::Contains(testing::HasSubstr("no rewrite is tried")));
  EXPECT_THAT(winners("k").at(0).rewritten, testing::IsEmpty());
}

TEST_F(Captures, AGainThatAProgramWouldNotNoticeIsNotServedAndUndoesNoOthers) {
  advise({large});
  for (const Advice& advice : advise({small, large}, 1e9)) {
    EXPECT_FALSE(advice.gain);
  }
  EXPECT_THAT(served(), testing::UnorderedElementsAre(64, 512));
}

TEST_F(Captures, OneWrongLaunchEndsTheServingOfEverySize) {
  host.before_prepare = [this, prepared = 0](auto&&...) mutable {
    host.wrong_threads = ++prepared == 2 ? 512 : 0;
  };
  const std::vector<Advice> all = advise({small, large, 4 * large});
  ASSERT_EQ(all.size(), 3U);
  for (const Advice& advice : all) {
    EXPECT_FALSE(advice.gain);
    EXPECT_THAT(advice.reason, testing::HasSubstr("gave another result"));
  }
  EXPECT_FALSE(advise({small}).at(0).gain);
  EXPECT_THAT(served(), testing::IsEmpty());
}

TEST_F(Captures, OneThatFailsCostsTheOthersNothing) {
  host.before_prepare = [prepared = 0](auto&&...) mutable {
    if (++prepared == 1) {
      throw Error("it is odd");
    }
  };
  const std::vector<Advice> all = advise({small, large});
  EXPECT_EQ(all.at(0).obstacle, "it is odd");
  EXPECT_TRUE(all.at(1).gain);
}

TEST_F(Captures, AsAPluginItsWinnerIsCheckedAndItsValuesAreNeverTold) {
  add("k.capture", fmt::format("k 0 {}\n", large));
  tune({{"k"}});
  EXPECT_THAT(served(), testing::ElementsAre(512));

  const auto expect_no_values = [](const std::string& text) {
    EXPECT_THAT(text, testing::HasSubstr("gave another value for"));
    EXPECT_THAT(text, testing::Not(testing::ContainsRegex("1234|6789")));
  };
  host.wrong_threads = 64;
  expect_no_values(tune({{"k"}}).failures.at(0).reason);
  host.wrong_threads = 512;
  const JobReport checked =
      finish(submit(plan_check({.kernels = {"k"}}, {}, service->store(), service->plugins())));
  expect_no_values(checked.checks.at(0).mistakes.at(0).example);
  EXPECT_THAT(served(), testing::IsEmpty());
}

}  // namespace
}  // namespace gridtune
