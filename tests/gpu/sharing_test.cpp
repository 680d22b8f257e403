// gridtune beside another program on a real GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/daemon/worker/worker_process.hpp"
#include "tests/gpu/neighbour.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class SharedGpu : public NeedsGpu {
 protected:
  JobReport tune(const std::string& size) const {
    const Words words{"tune", built("plugins/dot.so"), "--size", size, "--json"};
    return Json::parse(home_.gridtune(words).out).get<JobReport>();
  }

  Home home_;
};

TEST_F(SharedGpu, TheWorkerTellsAProgramThatComputesFromOneThatHoldsAContext) {
  WorkerProcess worker;
  const auto look = [&] {
    return worker.ask<Disturbance>({.command = WorkerCommand::disturbance});
  };
  const auto utilisation = [&] {
    return worker.ask<GpuLoad>({.command = WorkerCommand::load}).utilisation.value();
  };
  Neighbour neighbour{home_};
  EXPECT_TRUE(eventually([&] { return utilisation() == 0; }));
  EXPECT_EQ(look(), Disturbance::none);

  neighbour.compute();
  EXPECT_TRUE(eventually([&] { return utilisation() > 50; }));
  for (int looks = 0; looks < 10; ++looks) {
    EXPECT_EQ(look(), Disturbance::other_program);
  }
  neighbour.leave();
  EXPECT_EQ(look(), Disturbance::none);
}

TEST_F(SharedGpu, AWorkerListsItsGpusAsItLaterDescribesThem) {
  WorkerProcess worker;
  const Device listed = worker.ask<std::vector<Device>>({.command = WorkerCommand::gpus}).at(0);
  const Device opened = worker.ask<Probe>({.command = WorkerCommand::probe}).device;
  EXPECT_EQ(listed.uuid, opened.uuid);
  EXPECT_EQ(listed.model, opened.model);
  EXPECT_EQ(listed.driver_version, opened.driver_version);
  EXPECT_EQ(listed.driver_release, opened.driver_release);
  EXPECT_THAT(listed.driver_release, testing::MatchesRegex("[0-9]+(\\.[0-9]+)+"));
}

TEST_F(SharedGpu, AManualTuneWarnsAndReplacesNoWinner) {
  Neighbour neighbour{home_};
  const JobReport quiet = tune("2^22");
  EXPECT_FALSE(quiet.results.at(0).disturbed);
  const Json served = home_.json({"query", "dot", "--size", "2^22"});

  neighbour.compute();
  const JobReport busy = tune("2^22");
  EXPECT_THAT(busy.results, IsEmpty());
  EXPECT_TRUE(busy.failures.at(0).deferred);
  EXPECT_THAT(busy.notes, Contains(HasSubstr("another program")));
  EXPECT_EQ(home_.json({"query", "dot", "--size", "2^22"}), served);
  EXPECT_TRUE(tune("2^16").results.at(0).disturbed);
}

TEST_F(SharedGpu, AWorkerKeepsToItsMemoryBudget) {
  WorkerProcess worker;
  constexpr std::uint32_t blocks = 1 << 14;
  WorkerRequest request{.command = WorkerCommand::prepare,
                        .plugin = built("plugins/dot.so"),
                        .kernel = "dot",
                        .problem = {.size = blocks * 256, .baseline = {blocks, 256}}};
  request.problem.memory_limit = 16 << 20;
  EXPECT_EQ(worker.refusal(request).kind, WorkerErrorKind::out_of_memory);
  request.problem.memory_limit = 256 << 20;
  EXPECT_EQ(worker.ask<Prepared>(request).baseline.flaw, Flaw::none);
}

}  // namespace
}  // namespace gridtune::test
