// Tuning on demand, and how automatic sweeps keep out of the way.
#include "client/formats/table/demand_report.hpp"
#include "tests/daemon/service_fixture.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Automatic : public ServiceTest {
 protected:
  Automatic() { restart(settings); }

  void ask_for(Size size, std::uint64_t launches = 1, const std::string& kernel = "dot",
               const DeviceModel& model = fake_target().device.model) {
    const Contract contract = service->store().current_version("dot")->spec.contract;
    service->demand().receive(
        encode_demand({kernel, contract_hash(contract), model, "", {{size, launches, true}}}));
  }

  /// Oldest first.
  std::vector<std::string> titles() {
    std::vector<std::string> all;
    for (const JobInfo& job : service->jobs().all()) {
      all.insert(all.begin(), job.title);
    }
    return all;
  }

  void pass(std::chrono::milliseconds time) {
    host.advance(time);
    settle();
    host.advance(0ms);
    settle();
  }
  void await_reason(const std::string& reason) {
    pass_time_until([&] {
      const std::vector<JobInfo> active = service->jobs().active();
      return !active.empty() && active.front().waiting.find(reason) != std::string::npos;
    });
  }
  void await_winners(std::size_t count) {
    pass_time_until([&] { return winners().size() == count && service->idle(); });
  }
  void await_looks(int more) {
    pass_time_until([this, goal = host.looks + more] { return host.looks >= goal; });
  }

  ServiceSettings settings{.machine_wide = true, .auto_memory = 1 << 30};
};

TEST_F(Automatic, IsOnInAMachineWideDaemonAndRemembersBeingSwitched) {
  EXPECT_TRUE(service->status().automatic);
  restart({.auto_memory = 1 << 30});
  ask_for(small);
  pass(1min);
  EXPECT_THAT(titles(), IsEmpty());
  EXPECT_FALSE(service->has_duties());

  service->autotuner().set_on(true);
  restart({.auto_memory = 1 << 30});
  EXPECT_TRUE(service->has_duties());
  await_winners(1);

  service->autotuner().set_on(false);
  restart(settings);
  EXPECT_FALSE(service->status().automatic);
}

TEST_F(Automatic, TunesWhatCostsApplicationsMostFirstAndWithOneWorker) {
  add("two.so", "gelu 1 a\n");
  tune(request_for({"dot"}, {{1024}}));  // 20 us, which makes large sizes of dot dear
  pass(1s);
  const int before = host.workers_made;
  ask_for(large, 10, "gelu");
  ask_for(small, 1000, "gelu");
  ask_for(large, 10);
  pass(1s);
  EXPECT_THAT(titles(),
              ElementsAre("tune dot", "tune dot at 2^16, on demand", "tune gelu at 2^12, on demand",
                          "tune gelu at 2^16, on demand"));
  EXPECT_EQ(host.workers_made, before + 1);
  host.run_until([this] { return host.workers_ended == host.workers_made; });
}

TEST_F(Automatic, LeavesAloneWhatItCannotOrMayNotTune) {
  ask_for(1 << 20);  // past the declared range
  ask_for(small, 1, "unregistered");
  ask_for(small, 1, "dot", {"Another GPU", 8, 0, 4});
  pass(1s);
  EXPECT_THAT(service->demand().list(), SizeIs(3));
  EXPECT_THAT(titles(), IsEmpty());

  add("late.so", "unregistered 1 a\n");
  pass(1s);
  EXPECT_THAT(winners("unregistered"), SizeIs(1));
}

TEST_F(Automatic, ASizeBeyondTheMemoryBudgetIsTriedEverMoreSeldom) {
  restart({.machine_wide = true, .auto_memory = 2 * large});
  ask_for(large);
  pass(1s);
  EXPECT_THAT(service->jobs().all().at(0).error, HasSubstr("memory budget"));
  pass(9min);
  EXPECT_THAT(titles(), SizeIs(1));
  pass(2min);
  pass(15min);
  EXPECT_THAT(titles(), SizeIs(2));

  service->configure(settings);
  await_winners(1);
}

TEST_F(Automatic, AnExampleThatCannotBeTunedDoesNotCostItsNeighboursTheirWinner) {
  restart({.machine_wide = true, .auto_memory = 20'000});
  ask_for(8000);
  pass(1s);
  EXPECT_THAT(titles(), ElementsAre(HasSubstr("8000"), HasSubstr("2^12")));

  service->control().forget({"dot"});
  restart(settings);
  ask_for(large + 1000);  // past the declared range, which ends at `large`
  await_winners(2);
  EXPECT_EQ(winners().back().size, Size{large});
  const std::size_t jobs = titles().size();
  pass(1h);
  EXPECT_THAT(titles(), SizeIs(jobs));
}

TEST_F(Automatic, AScheduledRunOutlastsAnOrderlyRestart) {
  stall_at(large);
  service->schedules().add(
      {.request = request_for({"dot"}, {{small}, {large}}), .cron = "@monthly"});
  host.advance(31 * 24h);
  host.run_until([this] { return winners().size() == 1; });
  service->stop();
  settle();
  host.before_prepare = {};
  restart();
  settle();
  EXPECT_EQ(service->schedules().list().at(0).last_job->state, JobState::done);
  EXPECT_THAT(winners(), SizeIs(2));
}

TEST_F(Automatic, TakesAtMostHalfOfTheFreeMemory) {
  host.free_bytes = 6 * large;
  ask_for(large);
  pass(1s);
  EXPECT_THAT(service->jobs().all().at(0).error, HasSubstr("memory budget"));
}

TEST_F(Automatic, WaitsWhileTheGpuIsBusyOrUnknown) {
  host.utilisation = 1;
  ask_for(small);
  await_reason("another program");
  host.utilisation = -1;
  await_reason("there is no NVML");
  EXPECT_EQ(service->jobs().active().at(0).state, JobState::queued);
  EXPECT_THAT(winners(), IsEmpty());

  host.utilisation = 0;
  host.advance(1min);
  await_winners(1);
}

TEST_F(Automatic, AScheduledSweepYieldsKeepsWhatItFinishedAndResumes) {
  std::atomic<bool> neighbour_comes = true;
  host.before_prepare = [&](const std::string&, const Size& size, const Cancellation&) {
    if (size == large && neighbour_comes.exchange(false)) {
      host.disturbance = Disturbance::other_program;
      host.utilisation = 100;
    }
  };
  service->schedules().add(
      {.request = request_for({"dot"}, {{small}, {large}}), .every_ms = 3'600'000});
  host.advance(1h);
  await_reason("another program");
  await_looks(3);
  EXPECT_THAT(winners(), SizeIs(1));
  EXPECT_EQ(service->jobs().tally().yields, 1);
  EXPECT_EQ(host.workers_ended, host.workers_made - 1) << "the one with a context has gone";

  host.disturbance = Disturbance::none;
  host.utilisation = 0;
  await_winners(2);
  EXPECT_EQ(service->jobs().all().at(0).state, JobState::done);
  EXPECT_THAT(winners(), Each(Field(&Result::disturbed, false)));
  EXPECT_EQ(sqlite::Connection{locations.database()}.run("SELECT count(*) FROM results"), 2);
}

TEST_F(Automatic, BacksOffFromANeighbourThatNvmlDoesNotShow) {
  host.disturbance = Disturbance::other_program;
  ask_for(small);
  const auto start = host.steady_time();
  pass_time_until([this] { return service->jobs().tally().yields == 5; });
  EXPECT_GE(host.steady_time() - start, 1s + 2s + 4s + 8s);
  EXPECT_THAT(winners(), IsEmpty());
}

TEST_F(Automatic, APersonsJobGoesAheadOfOneThatWaitsOrRuns) {
  host.utilisation = 50;
  stall_at(large);
  ask_for(large);
  await_reason("another program");
  EXPECT_EQ(tune(request_for({"dot"})).job.state, JobState::done);

  host.utilisation = 0;
  pass_time_until([this] { return service->jobs().active().at(0).state == JobState::running; });
  EXPECT_EQ(tune(request_for({"dot"})).job.state, JobState::done);
  EXPECT_THAT(service->jobs().active(), SizeIs(1));

  service->autotuner().set_on(false);
  settle();
  EXPECT_EQ(service->store().job(1)->state, JobState::cancelled);
}

TEST_F(Automatic, AChangedKernelLosesItsWinnersAndIsTunedAgain) {
  ask_for(small);
  await_winners(1);
  host.best_threads = 128;
  add("one.so", "dot 1 b\n");
  EXPECT_THAT(published("dot"), IsEmpty());
  await_winners(1);
  EXPECT_EQ(winners().at(0).policy.block.x, 128);
}

TEST_F(Automatic, AChangedDriverLeavesWinnersServedAndStaleUntilTheyAreTunedAgain) {
  host.gpus[0].driver_release = "580.1";
  restart(settings);
  const std::vector<Result> before = tune(request_for({"dot"}, {})).results;
  service->control().pin({"dot", "", TypedSize{1024}});
  kill();
  host.gpus[0].driver_release = "580.2";
  host.utilisation = 100;
  restart(settings);
  await_reason("another program");
  EXPECT_THAT(winners(), Each(Field(&Result::stale, true)));
  EXPECT_THAT(published("dot").at(0).winners, SizeIs(before.size()));

  host.utilisation = 0;
  pass_time_until([this] { return service->idle(); });
  const std::vector<Result> after = winners();
  ASSERT_THAT(after, SizeIs(before.size()));
  for (std::size_t i = 0; i < after.size(); ++i) {
    EXPECT_EQ(after[i].stale, after[i].pinned);
    EXPECT_TRUE(after[i].range.contains(before[i].range.min));
    EXPECT_TRUE(after[i].range.contains(before[i].range.max));
  }
}

TEST_F(Automatic, AWinnerFromABusyGpuIsTunedAgainOnceItIsQuiet) {
  host.disturbance = Disturbance::other_program;
  EXPECT_TRUE(tune(request_for({"dot"})).results.at(0).disturbed);
  host.disturbance = Disturbance::none;
  pass(1s);
  EXPECT_FALSE(winners().at(0).disturbed);
}

TEST_F(Automatic, AWatchedPluginIsAddedAndReplacedButNotByABrokenFile) {
  std::filesystem::create_directory(folder.path() + "/watched");
  const auto code_becomes = [this](const std::string& hash) {
    pass_time_until([&] {
      const auto version = service->store().current_version("blur");
      return version && version->spec.code_hash == hash;
    });
  };
  folder.write("watched/notes.txt", "other 1 a\n");
  folder.write("watched/blur.so", "blur 1 a\n");
  std::vector<std::string> vetted;
  service->configure({.plugin_folders = {folder.path() + "/watched", folder.path() + "/missing"},
                      .vet_plugin = [&](const OpenFile& file) { vetted.push_back(file.path()); }});
  code_becomes("a");
  folder.write("watched/blur.so", "blur 1 bb\n");
  code_becomes("bb");
  folder.write("watched/blur.so", "cut");
  pass_time_until([&] { return vetted.size() == 3 && service->idle(); });
  code_becomes("bb");
  EXPECT_THAT(service->store().registered_kernels(), ElementsAre("blur", "dot"));

  folder.write("watched/renamed.so", "blur 1 c\n");
  pass_time_until([&] { return vetted.size() == 4 && service->idle(); });
  service->plugins().remove("blur");
  code_becomes("c");
}

}  // namespace
}  // namespace gridtune
