#include "daemon/catalog/lookups.hpp"
#include "daemon/jobs/gpu_lock.hpp"
#include "tests/daemon/service_fixture.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t hour_ms = 3'600'000;

TEST_F(ServiceTest, WinnersAreStoredAndPublishedBeforeTheReport) {
  const JobReport report = tune(request_for({"dot"}, {{large}, {small}}));
  EXPECT_EQ(report.job.state, JobState::done);
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[0].size.x, small);
  EXPECT_EQ(published("dot").at(0).winners.at(1).policy.block.x, 512);
  EXPECT_TRUE(std::ranges::is_sorted(progress, {}, &Progress::fraction));

  const Shown shown = show_result(service->store(), {"dot", "", Size{small + 9}});
  EXPECT_EQ(shown.result.size.x, small);
  EXPECT_GE(shown.measurements.size(), shown.result.evaluations);
  EXPECT_EQ(show_result(service->store(), {"dot"}).result.size.x, large);
}

TEST_F(ServiceTest, FinishedSizesArePublishedWhileTheJobRuns) {
  stall_at(large);
  start(request_for({"dot"}, {{small}, {large}}));
  await_progress("dot at 2^16");
  EXPECT_EQ(published_shortly("dot").at(0).winners.size(), 1);
}

TEST_F(ServiceTest, QueuedJobsShareAWorkerAndSeeTheWinnersOfThoseAhead) {
  const int before = host.workers_made;
  start(request_for({"dot"}));
  const RowId second = start(request_for({"dot"}));
  EXPECT_THAT(progress.back().message, HasSubstr("queued behind job"));
  EXPECT_EQ(finish(second).results.at(0).decision, Decision::kept_incumbent);
  EXPECT_EQ(host.workers_made, before + 1);
  host.run_until([this] { return host.workers_ended == host.workers_made; });
}

TEST_F(ServiceTest, BadRequestsAreRefusedBeforeAJobExists) {
  const auto refusal = [this](const TuneRequest& request) {
    return error_of([&] { start(request); });
  };
  EXPECT_THAT(refusal(request_for({"dit"})), AllOf(HasSubstr("dit"), HasSubstr("dot")));
  EXPECT_THAT(refusal(request_for({"dot"}, {{0}})), HasSubstr("no work"));
  EXPECT_THAT(refusal(request_for({"dot"}, {{{8, 8}, 2}})), HasSubstr("1 axis"));
  EXPECT_THAT(refusal({.budget_ms = -1}), HasSubstr("budget"));
  EXPECT_THAT(refusal({.gpus = {"0,1"}}), HasSubstr("UUID"));
  service->plugins().remove("one");
  EXPECT_THAT(refusal({}), HasSubstr("no kernels are registered"));
  EXPECT_THAT(service->jobs().all(), IsEmpty());
}

TEST_F(ServiceTest, AKernelThatFailsOrHasOtherAxesDoesNotStopTheRest) {
  add("two.so", "broken 1 a\nblur 2 a\n");
  const JobReport report = tune(request_for({}));
  EXPECT_EQ(report.job.state, JobState::failed);
  EXPECT_EQ(report.job.error, "broken: its plugin is broken");
  EXPECT_EQ(report.results.at(0).kernel, "dot");
  EXPECT_THAT(report.notes, Contains(AllOf(HasSubstr("blur"), HasSubstr("skipped"))));
}

TEST_F(ServiceTest, EachKernelGetsAShareOfTheBudget) {
  add("two.so", "gelu 1 a\n");
  host.before_prepare = [this](const std::string& kernel, const Size& size, const Cancellation&) {
    host.advance(kernel == "dot" && size == small ? 6s : 0s);
  };
  const JobReport report = tune({.sizes = {{small}, {large}}, .budget_ms = 10'000});
  EXPECT_EQ(report.job.state, JobState::done);
  ASSERT_FALSE(report.failures.empty());
  EXPECT_TRUE(report.failures[0].deferred && report.failures[0].kernel == "dot");
  EXPECT_EQ(report.results.back().kernel, "gelu");
}

TEST_F(ServiceTest, CountersReachTheStoredWinner) {
  tune({.sizes = {{small}}, .options = {.counters = true}});
  EXPECT_EQ(show_result(service->store(), {"dot"}).result.counters.value().dram_throughput, 90);
}

TEST_F(ServiceTest, CancellingKeepsFinishedSizesAndFreesTheGpu) {
  stall_at(large);
  const RowId running = start(request_for({"dot"}, {{small}, {large}}));
  const RowId queued = start(request_for({"dot"}));
  const RowId last = start(request_for({"dot"}));
  await_progress("dot at 2^16");
  EXPECT_EQ(service->jobs().cancel(queued).state, JobState::cancelled);
  service->jobs().cancel(running);
  EXPECT_EQ(finish(running).job.state, JobState::cancelled);
  EXPECT_EQ(finish(running).results.size(), 1);
  EXPECT_EQ(finish(last).job.state, JobState::done);
  EXPECT_THAT(error_of([&] { service->jobs().cancel(last); }), HasSubstr("already ended"));
}

TEST_F(ServiceTest, TheQueueIsBoundedAndStoppingEmptiesIt) {
  stall_at(small);
  for (std::size_t i = 0; i < JobQueue::max_jobs; ++i) {
    start(request_for({"dot"}));
  }
  EXPECT_THAT(error_of([&] { start({}); }), HasSubstr("queue is full"));
  service->stop();
  settle();
  EXPECT_EQ(reports.size(), JobQueue::max_jobs);
  EXPECT_THAT(service->store().unfinished_jobs(), IsEmpty());
}

TEST_F(ServiceTest, ASweepWaitsForTheLockOnItsGpu) {
  std::optional<GpuLock> held{std::in_place, fake_target().device.uuid, Cancellation{}, [] {}};
  const RowId cancelled = start(request_for({"dot"}));
  await_progress("waiting for another sweep");
  service->jobs().cancel(cancelled);
  EXPECT_THAT(finish(cancelled).results, IsEmpty());

  progress.clear();
  const RowId patient = start(request_for({"dot"}));
  await_progress("waiting for another sweep");
  held.reset();
  EXPECT_EQ(finish(patient).job.state, JobState::done);
}

TEST_F(ServiceTest, ACheckWaitsForTheLockOnItsGpu) {
  std::optional<GpuLock> held{std::in_place, fake_target().device.uuid, Cancellation{}, [] {}};
  const RowId job = submit(plan_check({{"dot"}}, {}, service->store(), service->plugins()));
  await_progress("waiting for another sweep");
  held.reset();
  EXPECT_TRUE(finish(job).checks.at(0).passed());
  EXPECT_EQ(sqlite::Connection{locations.database()}.run("SELECT count(*) FROM sweeps"), 0);
}

TEST_F(ServiceTest, AJobResumesAfterADeathWithoutItsFinishedSizes) {
  stall_at(large);
  const RowId job = start(request_for({"dot"}, {{small}, {large}}));
  await_progress("dot at 2^16");
  kill();
  const std::string partial = folder.write("table.partial-aB3xYz", "half");
  host.before_prepare = {};
  restart();
  EXPECT_FALSE(fs::exists(partial));
  settle();
  EXPECT_EQ(service->store().job(job)->state, JobState::done);
  EXPECT_EQ(published("dot").at(0).winners.size(), 2);
  EXPECT_EQ(sqlite::Connection{locations.database()}.run("SELECT count(*) FROM results"), 2);
}

TEST_F(ServiceTest, AJobIsGivenUpAfterThreeResumesButNotThoseBehindIt) {
  stall_at(small);
  const RowId job = start(request_for({"dot"}));
  const RowId behind = start(request_for({"dot"}));
  for (int resumes = 0; resumes < 3; ++resumes) {
    restart();
    EXPECT_TRUE(service->jobs().is_active(job));
  }
  restart();
  EXPECT_EQ(service->store().job(job)->state, JobState::failed);
  EXPECT_TRUE(service->jobs().is_active(behind));
}

TEST_F(ServiceTest, AStoreThatRefusesWritesFailsTheJobAndCatchesUpLater) {
  sqlite::Connection other{locations.database()};
  const RowId job = start(request_for({"dot"}));
  other.execute(
      "CREATE TRIGGER a BEFORE INSERT ON winners BEGIN SELECT raise(ABORT, 'no room'); END;"
      "CREATE TRIGGER b BEFORE UPDATE ON jobs BEGIN SELECT raise(ABORT, 'no room'); END");
  EXPECT_THAT(finish(job).job.error, HasSubstr("no room"));
  EXPECT_EQ(service->jobs().all().at(0).state, JobState::failed);
  EXPECT_EQ(other.run("SELECT count(*) FROM measurements"), 0);

  other.execute("DROP TRIGGER a; DROP TRIGGER b");
  EXPECT_EQ(tune(request_for({"dot"})).job.state, JobState::done);
  EXPECT_THAT(service->store().unfinished_jobs(), IsEmpty());
}

TEST_F(ServiceTest, AFailedAddNamesTheUsersFileAndChangesNothing) {
  EXPECT_EQ(error_of([&] { add("one.so", "junk"); }), folder / "one.so is no plugin");
  EXPECT_THAT(error_of([&] { add("two.so", "dot 1 b\n"); }), HasSubstr("already belongs"));
  EXPECT_EQ(service->store().current_version("dot")->spec.code_hash, "a");
  EXPECT_EQ(copies(), 1);
}

TEST_F(ServiceTest, AJobKeepsTheBuildThatItWasQueuedWith) {
  stall_at(large);
  const RowId ahead = start(request_for({"dot"}, {{large}}));
  const RowId job = start(request_for({"dot"}));
  add("one.so", "dot 1 b\n");
  EXPECT_EQ(copies(), 2);
  service->jobs().cancel(ahead);
  EXPECT_EQ(finish(job).job.state, JobState::done);
  EXPECT_THAT(published("dot"), IsEmpty());
  EXPECT_EQ(copies(), 1);
}

TEST_F(ServiceTest, ATableThatCannotBeWrittenFailsTheJobOrUndoesTheChange) {
  fs::remove(locations.table());
  fs::create_directory(locations.table());
  EXPECT_THAT(tune(request_for({"dot"})).job.error, HasSubstr("cannot write"));
  EXPECT_THROW(service->plugins().remove("one"), Error);
  fs::remove(locations.table());
  EXPECT_EQ(published_shortly("dot").size(), 1);
}

TEST_F(ServiceTest, ADamagedDatabaseLeavesTheTableAndIsReportedOnce) {
  tune(request_for({"dot"}));
  kill();
  folder.write("gridtune.db", std::string(4096, 'x'));
  restart();
  EXPECT_THAT(error_of([&] { service->report_lost_database(); }), HasSubstr("restore"));
  EXPECT_NO_THROW(service->report_lost_database());
  restart();
  EXPECT_EQ(published("dot").size(), 1);
  EXPECT_EQ(copies(), 1);
}

TEST_F(ServiceTest, AnExportReplaysUnderItsOwnDeviceName) {
  const auto write = [this](const std::string& path) {
    Replacement output{path};
    auto report = await<ExportReport>([&](auto reply) {
      service->exchange().run_export(write_export, {.path = path, .recording_only = true},
                                     output.file(), reply);
    });
    output.commit();
    return report;
  };
  const std::string path = folder / "lab.json.gz";
  EXPECT_THAT(error_of([&] { write(path); }), HasSubstr("--exhaustive"));
  tune({.sizes = {{small}, {large}}, .options = {.exhaustive = true}});
  EXPECT_EQ(write(path).sizes, 2);

  service->plugins().remove("one");
  const JobReport report = replay({path});
  EXPECT_TRUE(report.replayed);
  EXPECT_EQ(report.recorded_on, "Fake GPU");
  EXPECT_EQ(report.results.at(1).regret, 0.0);
  EXPECT_EQ(replay({path}).results.at(1).decision, Decision::faster);
  ASSERT_EQ(published("dot").size(), 1);
  EXPECT_EQ(published("dot")[0].device.name, "replay:lab");
  EXPECT_THAT(error_of([&] { replay({path, {"gelu"}}); }), HasSubstr("it has dot"));
}

TEST_F(ServiceTest, OnlyTheOwnersReplayResumesSinceTheDaemonMustOpenItsFile) {
  kill();
  std::optional<Store> store{locations.database()};
  const RowId others = store->add_job({}, ReplayRequest{.path = folder / "r"});
  const RowId owners = store->add_job({}, ReplayRequest{.path = folder / "r", .reopenable = true});
  store.reset();
  restart();
  EXPECT_THAT(service->store().job(others)->error, HasSubstr("another user"));
  EXPECT_THAT(service->store().job(owners)->error, HasSubstr("cannot read " + folder / "r"));
}

TEST_F(ServiceTest, MeasurementsArePrunedDailyOnceTheyAreOld) {
  kill();
  service.emplace(host, locations, ServiceSettings{.keep_measurements = 36h});
  tune(request_for({"dot"}));
  tune(request_for({"dot"}));
  const auto pass_a_day = [this] {
    host.advance(24h);
    host.run_posted();
    host.run_posted();
    return !service->store().measurements(1).empty();
  };
  EXPECT_TRUE(pass_a_day());
  EXPECT_FALSE(pass_a_day());
  EXPECT_FALSE(service->store().measurements(2).empty());
}

TEST_F(ServiceTest, AScheduleFirstRunsAfterOneInterval) {
  EXPECT_THROW(service->schedules().add({.every_ms = 999}), UsageError);
  EXPECT_THROW(service->schedules().add({.request = request_for({"dit"}), .every_ms = hour_ms}),
               Error);
  const RowId id =
      service->schedules().add({.request = request_for({"dot"}), .every_ms = hour_ms}).id;
  std::vector<std::size_t> jobs;
  const auto pass = [&](std::chrono::minutes time) {
    host.advance(time);
    settle();
    jobs.push_back(service->jobs().all().size());
  };
  pass(59min);
  pass(1min);
  pass(60min);
  EXPECT_EQ(service->schedules().remove(id).last_job->state, JobState::done);
  pass(60min);
  EXPECT_THAT(jobs, ElementsAre(0, 1, 2, 2));
}

TEST_F(ServiceTest, AScheduleRunsOnceForAllTheTimesThatItMissed) {
  const UnixTime first =
      service->schedules().add({.request = request_for({"dot"}), .every_ms = hour_ms}).next_run;
  kill();
  host.advance(5h + 30min);
  restart();
  settle();
  EXPECT_EQ(service->jobs().all().size(), 1);
  EXPECT_EQ(service->schedules().list().at(0).next_run - first, 5 * 3600);
}

TEST_F(ServiceTest, ACronScheduleRunsAtItsTimesAndOnceForThoseThatItMissed) {
  EXPECT_THROW(service->schedules().add({.cron = "daily"}), UsageError);
  EXPECT_THROW(service->schedules().add({.every_ms = hour_ms, .cron = "@daily"}), UsageError);
  const UnixTime first =
      service->schedules().add({.request = request_for({"dot"}), .cron = "*/5 * * * *"}).next_run;
  EXPECT_EQ(first, ((host.unix_time() / 300) + 1) * 300);
  host.advance(std::chrono::seconds{first - host.unix_time() - 1});
  settle();
  EXPECT_THAT(service->jobs().all(), IsEmpty());
  host.advance(1s);
  settle();
  EXPECT_EQ(service->jobs().all().size(), 1);
  kill();
  host.advance(61min);
  restart();
  settle();
  EXPECT_EQ(service->jobs().all().size(), 2);
  EXPECT_EQ(service->schedules().list().at(0).next_run - first, 65 * 60);
}

TEST_F(ServiceTest, ASchedulesPatternTakesInKernelsThatAreAddedLater) {
  EXPECT_THROW(service->schedules().add({.request = request_for({"x*"}), .every_ms = hour_ms}),
               Error);
  service->schedules().add({.request = request_for({"do*"}), .every_ms = hour_ms});
  add("two.so", "dot2 1 a\nsum 1 a\n");
  host.advance(1h);
  settle();
  EXPECT_THAT(service->store().kernel("dot2")->devices, testing::SizeIs(1));
  EXPECT_THAT(service->store().kernel("sum")->devices, IsEmpty());
}

TEST_F(ServiceTest, AScheduleNeverOverlapsItself) {
  stall_at(small);
  service->schedules().add({.request = request_for({"dot"}), .every_ms = hour_ms});
  for (int hours = 0; hours < 3; ++hours) {
    host.advance(1h);
    host.run_posted();
  }
  EXPECT_EQ(service->jobs().all().size(), 1);
}

TEST_F(ServiceTest, AScheduleWhoseKernelIsGoneShowsWhy) {
  service->schedules().add({.request = request_for({"dot"}), .every_ms = hour_ms});
  service->plugins().remove("one");
  host.advance(1h);
  settle();
  EXPECT_THAT(service->schedules().list().at(0).last_job->error, HasSubstr("unknown kernel"));
}

}  // namespace
}  // namespace gridtune
