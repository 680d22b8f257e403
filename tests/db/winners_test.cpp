// Which winners are served: after a migration, a change of criteria, or an import.
#include <gmock/gmock.h>

#include "client/protocol/daemon_messages.hpp"
#include "db/database_file.hpp"
#include "db/winner_import.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr UnixTime today = 1'800'000'000;
constexpr UnixTime far_future = 4'000'000'000;

Target card() { return {.device = {.model = {"H100", 9, 0, 132}}}; }

KernelSpec format_1_spec(const std::string& code = "old") {
  return {"dot", complete(Contract{}.grid_stride()), code, "print", {1, 1 << 20}};
}

KernelSpec spec_with(const std::string& criteria, const std::string& code = "new") {
  KernelSpec spec = format_1_spec(code);
  spec.criteria_hash = criteria;
  spec.format_1_code_hash = code == "new" ? "old" : "";
  spec.format_1_coverage = 1U << 9U;
  return spec;
}

Result result(std::uint64_t size, std::uint32_t threads) {
  return {.kernel = "dot",
          .device = "H100",
          .size = size,
          .range = {size / 2, size * 2},
          .policy = Policy::exact(threads),
          .default_policy = Policy::exact(256),
          .time_ns = 10,
          .default_time_ns = 25};
}

Result variant(std::uint64_t size, std::uint32_t threads, bool bit_identical) {
  Result winner = result(size, threads);
  winner.bit_identical = bit_identical;
  winner.parameters = {{"TILE", std::int64_t{threads}}};
  winner.variant = {winner.parameters, format_1_spec().contract, std::to_string(threads)};
  return winner;
}

class Winners : public testing::Test {
 protected:
  RowId add(const KernelSpec& spec) {
    store->put_plugin({"plugin", "/p.so"}, "copy", {spec});
    return store->current_version("dot")->id;
  }

  void tune(const Result& winner, UnixTime now = today) {
    const RowId version = store->current_version("dot")->id;
    store->add_result(store->begin_sweep({}, version, card(), CacheMode::warm, now), winner, {},
                      now);
  }

  ImportOutcome import(const KernelSpec& spec, const std::vector<PortableWinner>& winners,
                       UnixTime now = today) {
    ImportOutcome outcome;
    store->atomically([&] {
      WinnerImport merging{*store, now};
      merging.begin({spec, card()});
      for (const PortableWinner& winner : winners) {
        merging.add(winner);
      }
      outcome = merging.finish();
    });
    return outcome;
  }

  /// The threads of each served winner, on which the slow and the fast reading must agree.
  std::vector<std::uint32_t> served() {
    std::vector<std::uint32_t> threads;
    std::vector<TableWinner> expected;
    for (const Served& device : store->kernel("dot").value_or(KernelInfo{}).devices) {
      for (const Result& winner : device.winners) {
        threads.push_back(winner.policy.block.x);
        expected.push_back({winner.size, winner.range, winner.policy, winner.pinned});
      }
    }
    std::vector<TableWinner> in_table;
    for (const TableSection& section : store->table_sections("dot")) {
      for (const TableWinner& winner : section.winners) {
        in_table.emplace_back(winner).variant = 0;
      }
    }
    EXPECT_EQ(in_table, expected);
    EXPECT_EQ(store->counts().winners, threads.size());
    return threads;
  }

  void forget_all() {
    for (const StoredWinner& row : store->winner_history("dot")) {
      if (!row.period.until) {
        store->forget_winner(row.id, today);
      }
    }
  }

  /// Copies all that format 1 had columns for into a database of that format, runs `edit` on it,
  /// and migrates it.
  void pass_through_format_1(const std::string& edit = "") {
    store.reset();
    {
      sqlite::Connection old = open_database(folder / "old", migrations().first(1)).connection;
      old.execute("PRAGMA foreign_keys = OFF");
      old.run("ATTACH ? AS new", folder / "db");
      std::string copies;
      for (auto row = old.query(
               "SELECT t.name, group_concat('\"' || c.name || '\"') FROM main.sqlite_schema AS t, "
               "pragma_table_info(t.name, 'main') AS c "
               "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' GROUP BY t.name");
           row.next();) {
        copies += fmt::format("INSERT INTO main.{0} ({1}) SELECT {1} FROM new.{0};", row.text(0),
                              row.text(1));
      }
      old.execute(copies + "DETACH new;" + edit);
    }
    store.emplace(folder / "old");
  }

  ScratchFolder folder;
  std::optional<Store> store{std::in_place, folder / "db"};
};

TEST_F(Winners, TheMigrationSuspendsOnlyVariantsThatWereNotBitIdentical) {
  const RowId version = add(format_1_spec());
  Result reordered_sum = result(4000, 96);
  reordered_sum.bit_identical = false;
  for (const Result& winner : {variant(1000, 32, true), variant(2000, 64, false), reordered_sum}) {
    tune(winner);
  }
  pass_through_format_1();
  EXPECT_THAT(served(), ElementsAre(32, 96));
  EXPECT_THAT(store->outdated_plugins(), ElementsAre("plugin"));

  EXPECT_EQ(add(spec_with("strict")), version);
  EXPECT_THAT(store->outdated_plugins(), IsEmpty());
  EXPECT_THAT(served(), ElementsAre(32, 96));
  EXPECT_EQ(store->kernel("dot")->suspended, 1);
  EXPECT_THAT(store->unverified(version, "strict").at(0).winners, SizeIs(1));
  store->confirm_winner({version, card().device.model, 2000}, "strict");
  EXPECT_THAT(served(), ElementsAre(32, 64, 96));
}

TEST_F(Winners, TheMigrationGivesTheSameTableAndSummary) {
  add(format_1_spec());
  Result capped = result(1000, 64);
  capped.policy = {64, Strategy::grid_stride, 0.5, {7, 0, 0}};
  Result usual = result(2000, 256);
  usual.default_time_ns = 500;
  Result unbounded = variant(4000, 32, true);
  unbounded.range.max.x = max_extent;
  unbounded.disturbed = true;
  for (const Result& winner : {capped, usual, unbounded}) {
    tune(winner);
  }
  const std::vector<TableSection> sections = store->table_sections("dot");
  for (const bool migrated : {false, true}) {
    if (migrated) {
      pass_through_format_1();
    }
    EXPECT_THAT(served(), ElementsAre(64, 256, 32));
    EXPECT_EQ(store->table_sections("dot"), sections);
    const SummaryRow row = store->summary("", 9).rows.at(0);
    EXPECT_EQ(std::tie(row.plugin, row.device), std::tuple("plugin", "H100"));
    EXPECT_EQ(std::tie(row.winners, row.stale, row.disturbed), std::tuple(3, 0, 1));
    EXPECT_EQ(row.range, (SizeRange{500, max_extent}));
    EXPECT_EQ(row.best_speed_up, 2.5) << "the default's own noise is no speed-up";
  }
}

TEST_F(Winners, OtherCriteriaSuspendThemUntilTheOldOnesReturn) {
  const RowId version = add(spec_with("loose"));
  tune(result(1000, 64));
  tune(result(2000, 128));
  add(spec_with("strict"));
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_THAT(store->incumbents(version, "strict"), IsEmpty());
  EXPECT_EQ(store->plugins().at(0).suspended, 2);
  EXPECT_EQ(store->summary("", 9).rows.at(0).suspended, 2);

  store->confirm_winner({version, card().device.model, 1000}, "neither");
  add(spec_with("loose"));
  EXPECT_THAT(served(), ElementsAre(64, 128));
  store->suspend_winner({version, card().device.model, 1000});
  EXPECT_THAT(served(), ElementsAre(128));
}

TEST_F(Winners, APluginAdoptsAnEarlierImportOfFormat1) {
  import(format_1_spec(), {{1, result(1000, 64)}});
  add(spec_with("strict"));
  EXPECT_THAT(served(), ElementsAre(64));
}

TEST_F(Winners, AnImportOfFormat1JoinsTheRegisteredPlugin) {
  add(spec_with("strict"));
  const ImportOutcome outcome =
      import(format_1_spec(), {{1, result(1000, 64)}, {1, variant(2000, 32, false)}});
  EXPECT_THAT(served(), ElementsAre(64));
  EXPECT_THAT(outcome.other_builds, IsEmpty());
  EXPECT_EQ(outcome.suspended, 1);
}

TEST_F(Winners, OfFormat1AreSuspendedWhereItsHashMissedSomeOfTheCode) {
  KernelSpec missed = spec_with("strict");
  missed.format_1_coverage = 1U << 8U;
  import(format_1_spec(), {{1, result(1000, 64)}});
  add(missed);
  EXPECT_EQ(import(format_1_spec(), {{1, result(2000, 64)}}).suspended, 1);
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_EQ(store->kernel("dot")->suspended, 2);
}

TEST_F(Winners, ImportsOfBothFormatsMeetInEitherOrder) {
  for (const bool old_first : {true, false}) {
    store.emplace(folder / (old_first ? "a" : "b"));
    for (const bool old : {old_first, !old_first}) {
      import(old ? format_1_spec() : spec_with("strict"), {{1, result(old ? 1000 : 2000, 64)}});
    }
    EXPECT_THAT(served(), ElementsAre(64, 64));
  }
}

TEST_F(Winners, OfFormat1AreAdoptedEvenIfTheNewHashCameFirst) {
  add(format_1_spec());
  tune(result(1000, 64));
  store->recorded_version(spec_with("strict"));
  import(spec_with("strict"), {{1, result(2000, 128)}});
  add(spec_with("strict"));
  EXPECT_THAT(served(), ElementsAre(64, 128));
}

TEST_F(Winners, AnImportUnderOtherCriteriaDoesNotEndAVerifiedOne) {
  add(spec_with("strict"));
  tune(result(1000, 64), 1);
  const ImportOutcome outcome =
      import(spec_with("loose"), {{2, result(1000, 32)}, {2, result(2000, 32)}});
  EXPECT_THAT(served(), ElementsAre(64));
  EXPECT_EQ(std::tie(outcome.report.superseded, outcome.suspended), std::tuple(1, 1));
}

TEST_F(Winners, AnImportLiftsASuspensionUnlessItWasMadeHere) {
  const std::vector<PortableWinner> winners{{1, variant(1000, 32, false)},
                                            {1, variant(2000, 64, false)}};
  const RowId version = add(spec_with("strict"));
  import(format_1_spec(), winners);
  store->suspend_winner({version, card().device.model, 2000});
  EXPECT_EQ(import(spec_with("strict"), winners).report.unchanged, 2);
  EXPECT_THAT(served(), ElementsAre(32));
}

TEST_F(Winners, ThatWereForgottenStayOutWithAllThatTheyHadBeaten) {
  const PortableWinner older{10, result(1000, 32)};
  const PortableWinner newer{20, result(1000, 64)};
  import(format_1_spec(), {newer, older});
  forget_all();
  pass_through_format_1();
  EXPECT_EQ(import(format_1_spec(), {older, newer}).withdrawn, 2);
  EXPECT_THAT(served(), IsEmpty());
  import(format_1_spec(), {{30, result(1000, 64)}});
  EXPECT_THAT(served(), ElementsAre(64));
}

TEST_F(Winners, ThatWereUnpinnedAreNotPinnedAgainByTheSameFiles) {
  std::vector<PortableWinner> pins{{10, result(1000, 32)}, {20, result(1000, 64)}};
  pins[0].result.pinned = pins[1].result.pinned = true;
  import(format_1_spec(), pins);
  store->serve_again(store->winner_history("dot").at(0).id, Cause::unpinned, today);
  EXPECT_EQ(import(format_1_spec(), pins).report.imported, 0);
  EXPECT_FALSE(store->kernel("dot")->devices.at(0).winners.at(0).pinned);
}

TEST_F(Winners, ADateInTheFutureCountsAsThatOfItsFirstImport) {
  const PortableWinner early{far_future, result(1000, 512)};
  EXPECT_EQ(import(format_1_spec(), {early}).future_dated, 1);
  EXPECT_EQ(import(format_1_spec(), {early}, today + 5).report.unchanged, 1);
  import(format_1_spec(), {{today, result(1000, 64)}}, today + 9);
  for (const UnixTime now : {today + 20, far_future + 1}) {
    EXPECT_EQ(import(format_1_spec(), {early}, now).report.imported, 0);
  }
  EXPECT_THAT(served(), ElementsAre(64));
}

TEST_F(Winners, ADateInTheFutureDoesNotKeepItsBuildLive) {
  import(format_1_spec("a"), {{far_future, result(1000, 512)}});
  import(format_1_spec("b"), {{today + 1, result(1000, 64)}}, today + 1);
  import(format_1_spec("a"), {{far_future, result(1000, 512)}}, today + 2);
  EXPECT_THAT(served(), ElementsAre(64));
}

TEST_F(Winners, TheMigrationMendsDatesInTheFuture) {
  const std::vector<PortableWinner> early{{far_future, result(1000, 512)}};
  import(format_1_spec("a"), early);
  pass_through_format_1(fmt::format(
      "UPDATE results SET finished = {0}; UPDATE kernels SET imported = {0}", far_future));
  EXPECT_EQ(import(format_1_spec("a"), early, today + 5).report.unchanged, 1);
  import(format_1_spec("b"), {{today + 1, result(1000, 32)}}, today + 9);
  EXPECT_THAT(served(), ElementsAre(32));
  import(format_1_spec("a"), {{today + 2, result(1000, 64)}}, today + 9);
  EXPECT_THAT(served(), ElementsAre(64));
}

TEST_F(Winners, ThatThisMachinesWrongClockHasDatedBlockNoImport) {
  add(format_1_spec());
  tune(result(1000, 512), far_future);
  import(format_1_spec(), {{today - 100, result(1000, 64)}});
  EXPECT_EQ(import(format_1_spec(), {{far_future, result(1000, 512)}}).report.imported, 0);
  EXPECT_THAT(served(), ElementsAre(64));
}

TEST_F(Winners, HaveChangedOnlyWhereAFirstOneHasEndedOrAnotherChoiceCame) {
  add(format_1_spec());
  for (const Result& winner : {result(1000, 32), result(1000, 32), result(2000, 32),
                               result(2000, 64), result(4000, 32), result(4000, 96)}) {
    tune(winner);
  }
  EXPECT_THAT(store->changed_history("dot", "H100", 9), SizeIs(4));
  EXPECT_EQ(store->changed_history("dot", "H100", 1).at(1).period.result.policy.block.x, 96);
  EXPECT_THAT(store->changed_history("dot", "A100", 9), IsEmpty());
  forget_all();
  EXPECT_THAT(store->changed_history("dot", "", 9), SizeIs(6));
}

TEST_F(Winners, LaunchTotalsOutlastTheRowsOfDemand) {
  const auto hear = [this](int first, int last) {
    std::vector<Demand> rows;
    for (int i = first; i < last; ++i) {
      rows.push_back({.kernel = "dot",
                      .contract_hash = std::to_string(i),
                      .device = card().device.model,
                      .size = 1000,
                      .launches = 3,
                      .default_launches = 1,
                      .last_seen = i});
    }
    store->add_demand(rows);
  };
  hear(0, 200);
  pass_through_format_1();
  hear(200, 400);
  EXPECT_THAT(store->demand(), SizeIs(Store::kept_demand_per_kernel));
  const LaunchTotal total = store->launch_totals().at(0);
  EXPECT_EQ(std::tie(total.launches, total.default_launches), std::tuple(1200, 400));
}

}  // namespace
}  // namespace gridtune
