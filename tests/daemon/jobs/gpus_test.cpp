// Jobs on several GPUs, and parts of a sweep.
#include <latch>

#include "tests/daemon/service_fixture.hpp"

namespace gridtune {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

class Gpus : public ServiceTest {
 protected:
  Gpus() {
    host.gpus.resize(3, host.gpus.front());
    host.gpus[1].uuid += "-twin";
    host.gpus[2].uuid += "-other";
    host.gpus[2].model.name = "Other GPU";
  }

  std::int64_t count(const char* sql) { return sqlite::Connection{locations.database()}.run(sql); }
  [[nodiscard]] std::vector<std::string> twins() const {
    return {host.gpus[0].uuid, host.gpus[1].uuid};
  }

  static std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges(
      const std::vector<Result>& results) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> all;
    all.reserve(results.size());
    for (const Result& result : results) {
      all.emplace_back(result.range.min.x, result.range.max.x);
    }
    return all;
  }
};

TEST_F(Gpus, EachModelTunesEverythingOnceAndAllWorkAtTheSameTime) {
  add("two.so", "gelu 1 a\n");
  std::latch all_three{3};
  host.before_prepare = [&](const std::string&, const Size&, const Cancellation&) {
    if (thread_local bool first = true; std::exchange(first, false)) {
      all_three.arrive_and_wait();
    }
  };
  const JobReport report = tune({.sizes = {{small}}, .gpus = {"all"}});
  EXPECT_EQ(report.job.state, JobState::done);
  EXPECT_THAT(report.results, SizeIs(4));
  EXPECT_EQ(count("SELECT count(*) FROM results"), 4);
  EXPECT_EQ(count("SELECT count(DISTINCT gpu) FROM sweeps"), 3);
  EXPECT_THAT(published("dot"), SizeIs(2));
  EXPECT_TRUE(std::ranges::is_sorted(progress, {}, &Progress::fraction));
}

TEST_F(Gpus, TwinsSplitOneKernelsSizesAndCoverWhatOneWould) {
  const std::vector<Result> shared = tune({.gpus = twins()}).results;
  EXPECT_EQ(count("SELECT count(DISTINCT gpu) FROM sweeps"), 2);
  EXPECT_EQ(count("SELECT count(*) FROM results"), shared.size());
  service->control().forget({"dot"});
  EXPECT_EQ(ranges(shared), ranges(tune({}).results));
}

TEST_F(Gpus, ATwinThatIsTakenHoldsUpNothing) {
  add("two.so", "gelu 1 a\n");
  stall_at(large);
  const RowId hog = start({.kernels = {"dot"}, .sizes = {{large}}, .gpus = {host.gpus[1].uuid}});
  EXPECT_THAT(tune({.sizes = {{small}}, .gpus = twins()}).results, SizeIs(2));
  EXPECT_TRUE(service->jobs().is_active(hog));
}

TEST_F(Gpus, ATwinThatIsDeadLeavesItsWorkToTheOther) {
  add("two.so", "gelu 1 a\n");
  host.dead_gpu = host.gpus[0].uuid;
  const JobReport report = tune({.sizes = {{small}}, .gpus = twins()});
  EXPECT_THAT(report.results, SizeIs(2));
  EXPECT_THAT(report.notes, Contains(HasSubstr("fallen off the bus")));
  EXPECT_THAT(tune({.gpus = {host.dead_gpu}}).job.error, HasSubstr("fallen off the bus"));
}

TEST_F(Gpus, PartsThatRunOneAfterAnotherTuneEachSizeOnce) {
  tune(request_for({"dot"}, {{5000}}));
  std::size_t results = 0;
  for (std::uint32_t index = 0; index < 3; ++index) {
    results += tune({.options = {.part = {index, 3}}}).results.size();
  }
  EXPECT_EQ(results, winners().size());
  EXPECT_EQ(results, tune({}).results.size());
  EXPECT_THAT(error_of([&] { start({.options = {.part = {3, 3}}}); }), HasSubstr("no part 4 of 3"));
}

}  // namespace
}  // namespace gridtune
