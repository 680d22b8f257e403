#include "db/store.hpp"

#include <gmock/gmock.h>

#include <array>

#include "tests/support/scratch_folder.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

KernelSpec spec(const std::string& name, const std::string& code = "c1") {
  return {name, complete(Contract{}.grid_stride()), code, "print", {1, 1 << 20}};
}

Result result(Size size, std::uint32_t threads, bool exhaustive = false) {
  return {.size = size, .policy = Policy::exact(threads), .time_ns = 10, .exhaustive = exhaustive};
}

std::vector<Measurement> rows(std::size_t count) { return std::vector<Measurement>(count); }

class StoreTest : public testing::Test {
 protected:
  RowId add(const KernelSpec& kernel, const std::string& plugin = "plugin") {
    store.put_plugin({plugin, "/p.so"}, "copy", {kernel});
    return store.current_version(kernel.name)->id;
  }

  RowId sweep(RowId version, const std::string& device = "H100",
              CacheMode cache = CacheMode::warm) {
    return store.begin_sweep(job, version, {.device = {.model = {device, 9, 0, 132}}}, cache, 1);
  }

  std::vector<std::uint32_t> served_threads(const std::string& kernel) {
    std::vector<std::uint32_t> threads;
    const KernelInfo info = store.kernel(kernel).value_or(KernelInfo{});
    for (const Served& served : info.devices) {
      for (const Result& winner : served.winners) {
        threads.push_back(winner.policy.block.x);
      }
    }
    return threads;
  }

  std::int64_t ask(const char* sql) { return sqlite::Connection{folder / "db"}.run(sql); }

  ScratchFolder folder;
  Store store{folder / "db"};
  RowId job = store.add_job({.title = "tune"}, TuneRequest{});
};

TEST_F(StoreTest, ANewWinnerRetiresTheOldOneOfItsSizeAndKeepsItAsHistory) {
  const RowId version = add(spec("dot"));
  store.add_result(sweep(version), result(2000, 64), {}, 1);
  store.add_result(sweep(version), result(1000, 128), {}, 2);
  store.add_result(sweep(version), result(1000, 512), {}, 3);
  EXPECT_THAT(served_threads("dot"), ElementsAre(512, 64));
  EXPECT_EQ(store.kernel("dot")->devices[0].updated, 3);
  EXPECT_EQ(ask("SELECT count(*) FROM winners WHERE retired = 3"), 1);
  EXPECT_EQ(store.counts().winners, 2);
}

TEST_F(StoreTest, BannedRewritesLeaveNoGainBehindAndNeverReturn) {
  const RowId version = add(spec("dot"));
  Result rewritten = result(1000, 128);
  rewritten.default_time_ns = 20;
  rewritten.rewritten = {{.speed_up = 3}};
  const auto stored = [this] { return store.kernel("dot")->devices.at(0).winners.at(0); };
  store.add_result(sweep(version), rewritten, {}, 1);
  EXPECT_EQ(stored().rewritten, rewritten.rewritten);
  EXPECT_EQ(ask("SELECT max(speed_up) FROM results"), 6);

  store.ban_rewrites(version);
  EXPECT_THAT(stored().rewritten, IsEmpty());
  const RowId later = sweep(version);
  store.add_result(later, rewritten, {}, 2);
  EXPECT_THAT(stored().rewritten, IsEmpty());
  store.amend_result(later, rewritten);
  EXPECT_THAT(stored().rewritten, IsEmpty());
  EXPECT_EQ(ask("SELECT max(speed_up) FROM results"), 2);

  KernelSpec tolerant = spec("dot");
  tolerant.criteria_hash = "wider";
  for (const KernelSpec& mended : {tolerant, spec("dot", "other code")}) {
    store.add_result(sweep(add(mended)), rewritten, {}, 3);
    EXPECT_EQ(stored().rewritten, rewritten.rewritten);
  }
}

TEST_F(StoreTest, AFailedSizeKeepsItsMeasurementsAndTheOldWinner) {
  const RowId version = add(spec("dot"));
  store.add_result(sweep(version), result(1000, 128), {}, 1);
  store.add_failure(sweep(version), {"dot", Size{1000}, "wrong"}, {{.outcome = Outcome::hung}}, 2);
  EXPECT_THAT(served_threads("dot"), ElementsAre(128));
  EXPECT_EQ(ask("SELECT count(*) FROM measurements WHERE outcome = 'hung'"), 1);
}

TEST_F(StoreTest, MeasurementsComeBackAsTheyWere) {
  const Measurement given{{{32, 4}, Strategy::grid_stride, 0.5, {7, 0, 0}},
                          {{66, 2}, {32, 4}, 512},
                          Outcome::wrong,
                          "out[3]",
                          {1.5},
                          {2.25, 3},
                          {4}};
  const Size size{max_extent, 5};
  store.add_result(sweep(add(spec("dot"))), result(size, 32), {given}, 1);
  const auto read = store.measurements(store.served_result("dot", {"H100", 9, 0, 132}, size));
  ASSERT_EQ(read.size(), 1);
  EXPECT_TRUE(read[0].policy == given.policy && read[0].launch == given.launch);
  EXPECT_EQ(std::tie(read[0].outcome, read[0].detail, read[0].screening, read[0].bursts),
            std::tie(given.outcome, given.detail, given.screening, given.bursts));
  EXPECT_EQ(read[0].held_out, given.held_out);
}

TEST_F(StoreTest, AChangedOrRemovedKernelWithdrawsItsWinnersUntilItReturns) {
  store.add_result(sweep(add(spec("dot"))), result(1000, 128), {}, 1);
  add(spec("dot", "c2"));
  EXPECT_THAT(served_threads("dot"), IsEmpty());
  store.remove_plugin("plugin");
  EXPECT_FALSE(store.kernel("dot"));
  add(spec("dot"));
  EXPECT_THAT(served_threads("dot"), ElementsAre(128));
}

TEST_F(StoreTest, AKernelNameThatAnotherPluginHasIsRefusedAndNothingChanges) {
  add(spec("dot"), "first");
  add(spec("gelu"), "second");
  EXPECT_THAT(error_of([&] { add(spec("dot", "c2"), "second"); }), HasSubstr("\"first\""));
  EXPECT_THAT(store.registered_kernels(), ElementsAre("dot", "gelu"));
}

TEST_F(StoreTest, AReplayReplacesTheLastOneAndIsNoIncumbent) {
  const RowId version = add(spec("dot"));
  KernelSpec recorded = spec("dot");
  recorded.fingerprint = "other";
  ASSERT_EQ(store.recorded_version(recorded), version);
  EXPECT_EQ(store.current_version("dot")->spec.fingerprint, "print");
  store.add_result(sweep(version, "replay:a"), result(1000, 128, true), rows(1), 1);
  EXPECT_THAT(store.incumbents(version, ""), IsEmpty());
  EXPECT_THAT(store.exhaustive_results(version), IsEmpty());

  store.add_result(sweep(version), result(1000, 32), {}, 2);
  const RowId again = sweep(store.recorded_version(spec("dot", "c2")), "replay:a");
  store.add_result(again, result(10, 64), {}, 3);
  store.add_result(again, result(20, 96), {}, 3);
  EXPECT_THAT(served_threads("dot"), ElementsAre(32, 64, 96));
}

TEST_F(StoreTest, ExhaustiveResultsAreTheLatestOfEachSizeAndCacheMode) {
  const RowId version = add(spec("dot"));
  store.add_result(sweep(version), result(1000, 32, true), rows(1), 1);
  store.add_result(sweep(version, "H100", CacheMode::cold), result(1000, 64, true), rows(2), 2);
  store.add_result(sweep(version), result(1000, 96, true), rows(3), 3);
  store.add_result(sweep(version), result(1000, 128), rows(4), 4);
  const auto found = store.exhaustive_results(version);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(store.measurements(found[0].id).size(), 3);
  EXPECT_EQ(found[1].cache, CacheMode::cold);
}

TEST_F(StoreTest, PruningSparesWhatIsRecentServedOrExportedAndEveryWinner) {
  const RowId replaced = add(spec("dot", "old"));
  store.add_result(sweep(replaced), result(1000, 32, true), rows(1), 1);
  const RowId version = add(spec("dot"));
  for (int i = 0; i < 40; ++i) {
    store.add_result(sweep(version), result(1000, 64, true), rows(1), 1);
  }
  const RowId exported = store.exhaustive_results(version).at(0).id;
  store.add_result(sweep(version), result(1000, 96), rows(1), 1);
  store.add_failure(sweep(version), {"dot", Size{1000}, "wrong"}, rows(1), 1);
  store.add_result(sweep(version), result(1000, 128), rows(1), 100);
  store.add_result(sweep(version), result(1000, 256), rows(1), 1);

  for (std::optional<RowId> last = 0; last; last = store.prune_measurements(*last, 100)) {
  }
  std::vector<RowId> spared;
  for (RowId id = 1; id <= ask("SELECT max(id) FROM results"); ++id) {
    if (!store.measurements(id).empty()) {
      spared.push_back(id);
    }
  }
  EXPECT_THAT(spared, ElementsAre(exported, exported + 3, exported + 4));
  EXPECT_EQ(ask("SELECT count(*) FROM winners"), 44);
  EXPECT_THAT(served_threads("dot"), ElementsAre(256));
  add(spec("dot", "old"));
  EXPECT_THAT(served_threads("dot"), ElementsAre(32));
  EXPECT_THAT(store.exhaustive_results(replaced), IsEmpty());
}

TEST_F(StoreTest, CountsFollowEachChangeAndAReplacement) {
  {
    const Store empty{folder / "empty"};
  }
  EXPECT_EQ(store.counts().kernels, 0);
  add(spec("dot"));
  EXPECT_EQ(store.counts().kernels, 1);
  store.replace_with(folder / "empty");
  EXPECT_EQ(store.counts().kernels, 0);
}

TEST_F(StoreTest, NamesStayText) {
  const std::string name = "x'); DROP TABLE kernels; --\"\x1b";
  store.add_result(sweep(add(spec(name), name), name), result(1, 32), {}, 1);
  EXPECT_THAT(store.known_kernels(), ElementsAre(name));
  EXPECT_THAT(served_threads(name), ElementsAre(32));
}

TEST_F(StoreTest, OldJobsAreForgottenButNotTheirResultsOrUnfinishedOnes) {
  store.add_result(sweep(add(spec("dot"))), result(1000, 128), {}, 1);
  store.update_job({.id = job, .state = JobState::done});
  const RowId waiting = store.add_job({}, ReplayRequest{"/r.json"});
  for (int i = 0; i < Store::kept_jobs + 5; ++i) {
    store.add_job({.state = JobState::done}, TuneRequest{});
  }
  EXPECT_FALSE(store.job(job));
  EXPECT_EQ(store.jobs().size(), Store::kept_jobs + 1);
  EXPECT_EQ(store.unfinished_jobs().at(0).info.id, waiting);
  EXPECT_EQ(std::get<ReplayRequest>(store.unfinished_jobs().at(0).request).path, "/r.json");
  EXPECT_THAT(served_threads("dot"), ElementsAre(128));
}

constexpr const char* first_migration = "CREATE TABLE t (a); INSERT INTO t VALUES (7)";
constexpr const char* second = "ALTER TABLE t ADD COLUMN b DEFAULT 8";

TEST(DatabaseFile, MigratesAllTheWayOrNotAtAll) {
  const ScratchFolder folder;
  open_database(folder / "db", std::array{first_migration});
  EXPECT_THROW(open_database(folder / "db", std::array{first_migration, second, "NONSENSE"}),
               Error);
  const auto opened = open_database(folder / "db", std::array{first_migration, second});
  EXPECT_EQ(opened.connection.run("SELECT a + b FROM t"), 15);
}

TEST(DatabaseFile, ANewerOrForeignOneIsRefusedUntouched) {
  const ScratchFolder folder;
  open_database(folder / "newer", std::array{first_migration, second});
  sqlite::Connection{folder / "foreign"}.execute(first_migration);
  for (const auto& [name, cause] :
       {std::pair{"newer", "upgrade"}, {"foreign", "another program"}}) {
    const std::string path = folder / name;
    const std::string before = folder.read(name);
    EXPECT_THAT(error_of([&] { open_database(path, std::array{first_migration}); }),
                HasSubstr(cause));
    EXPECT_EQ(folder.read(name), before);
  }
}

TEST(DatabaseFile, ADamagedOneIsSetAsideWhole) {
  const ScratchFolder folder;
  {
    const Store store{folder / "db"};
  }
  std::string torn = folder.read("db");
  torn.replace(torn.size() / 2, torn.size() / 2, torn.size() / 2, 'x');
  int number = 0;
  for (const std::string& bytes : {torn, std::string(5000, 'x')}) {
    folder.write("db", bytes);
    const std::string aside = "db.corrupt-" + std::to_string(++number);
    const Store store{folder / "db"};
    EXPECT_THAT(store.notice(), AllOf(HasSubstr(aside), HasSubstr("restore")));
    EXPECT_TRUE(folder.read(aside) == bytes);
    EXPECT_TRUE(store.is_new());
  }
}

TEST(DatabaseFile, AFullDiskIsNamedAndLosesNothing) {
  const ScratchFolder folder;
  auto db = open_database(folder / "db", std::array{first_migration}).connection;
  db.execute("PRAGMA max_page_count = 4");
  const auto fill = [&db] {
    sqlite::Transaction transaction{db};
    db.run("DELETE FROM t");
    db.run("INSERT INTO t VALUES (?)", std::string(1 << 20, 'x'));
    transaction.commit();
  };
  EXPECT_THAT(error_of(fill), HasSubstr("disk is full"));
  EXPECT_EQ(db.run("SELECT a FROM t"), 7);
}

}  // namespace
}  // namespace gridtune
