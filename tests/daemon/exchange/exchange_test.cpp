// Exports and imports. Each `become_another_machine` starts over with an empty database.
#include "client/protocol/json_fields.hpp"
#include "daemon/catalog/lookups.hpp"
#include "tests/daemon/service_fixture.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Exchanging : public ServiceTest {
 protected:
  void become_another_machine(const char* plugin = nullptr) {
    kill();
    for (const std::string& file : {locations.database(), locations.table()}) {
      std::filesystem::remove(file);
    }
    reports.clear();
    host.advance(1min);
    restart();
    if (plugin != nullptr) {
      add("one.so", plugin);
    }
  }

  std::string export_as(const std::string& name) {
    std::string path = folder.path() + "/" + name;
    Replacement file{path};
    await<ExportReport>([&](auto reply) {
      service->exchange().run_export(write_export, {path}, file.file(), reply);
    });
    file.commit();
    return path;
  }

  ImportReport import_all(const std::vector<std::string>& paths) {
    const std::vector<OpenFile> files(paths.begin(), paths.end());
    const auto has_code = [](const OpenFile& file) { ADD_FAILURE() << file.path(); };
    return await<ImportReport>(
        [&](auto reply) { service->exchange().import_results(files, has_code, reply); });
  }

  /// From a machine on which blocks of `threads` are the best.
  std::string made_elsewhere(int threads, std::vector<TypedSize> sizes = {{small}},
                             bool pinned = false, const char* plugin = "dot 1 a\n") {
    become_another_machine(plugin);
    host.best_threads = threads;
    tune(request_for({"dot"}, std::move(sizes)));
    if (pinned) {
      service->control().pin({"dot"});
    }
    return export_as(fmt::format("{}.json", ++exports_));
  }

  std::uint32_t threads_at(Size size) {
    const std::vector<Result> all = winners();
    return served_winner(all, size)->policy.block.x;
  }

 private:
  int exports_ = 0;
};

TEST_F(Exchanging, WinnersAreServedAndShownWithoutThePlugin) {
  const std::string file = made_elsewhere(128, {{small}, {large}});
  const std::string table = folder.read("table");
  const std::size_t measured = show_result(service->store(), {"dot"}).measurements.size();
  become_another_machine();
  EXPECT_EQ(import_all({file}).imported, 2);
  EXPECT_EQ(folder.read("table"), table);
  EXPECT_THAT(show_result(service->store(), {"dot"}).measurements, SizeIs(measured));
  EXPECT_EQ(service->control().history({"dot"}).at(0).cause, Cause::imported);

  const ImportReport again = import_all({file});
  EXPECT_EQ(again.imported, 0);
  EXPECT_EQ(again.unchanged, 2);
  EXPECT_EQ(test::read_file(export_as("again.json")), test::read_file(file));
}

TEST_F(Exchanging, EveryOrderGivesTheSameResults) {
  std::vector<std::string> files{
      made_elsewhere(32, {{small}}, false, "dot 1 old\n"), made_elsewhere(64, {{small}}, true),
      made_elsewhere(128, {{small}}, true), made_elsewhere(1024, {{small}, {large}})};
  std::set<std::string> outcomes;
  do {
    become_another_machine();
    for (const std::string& file : files) {
      import_all({file});
    }
    outcomes.insert(test::read_file(export_as("merged.json")) + folder.read("table"));
  } while (std::ranges::next_permutation(files).found);
  EXPECT_THAT(outcomes, SizeIs(1));
  EXPECT_EQ(threads_at(small), 64) << "the first pin holds";
  EXPECT_EQ(threads_at(large), 1024);
}

TEST_F(Exchanging, TheNewerResultWins) {
  const std::string older = made_elsewhere(64);
  const std::string newer = made_elsewhere(128);
  EXPECT_EQ(import_all({older}).superseded, 1);
  become_another_machine();
  import_all({older});
  EXPECT_EQ(import_all({newer}).imported, 1);
  EXPECT_EQ(threads_at(small), 128);
}

TEST_F(Exchanging, APinHereOutlastsImportsAndSweeps) {
  const std::vector<std::string> files{made_elsewhere(64, {{small}}, true),
                                       made_elsewhere(32, {{small + 100}}, true),
                                       made_elsewhere(1024, {{small}, {small + 200}})};
  made_elsewhere(128, {{small}}, true);
  EXPECT_EQ(import_all(files).pinned, 3);
  host.best_threads = 512;
  tune(request_for({"dot"}));
  for (const std::uint64_t size : {small, small + 100, small + 200}) {
    EXPECT_EQ(threads_at(size), 128);
  }
}

TEST_F(Exchanging, AnotherBuildsWinnersWaitForThatBuild) {
  const std::string file = made_elsewhere(128);
  become_another_machine("dot 1 b\n");
  EXPECT_THAT(import_all({file}).notes, Contains(HasSubstr("another build")));
  EXPECT_THAT(published("dot"), IsEmpty());
  add("one.so", "dot 1 a\n");
  EXPECT_THAT(published("dot"), SizeIs(1));
  service->plugins().remove("one");
  EXPECT_THAT(published("dot"), IsEmpty());
}

TEST_F(Exchanging, APolicyThatHasFailedHereIsNotServedAgain) {
  const std::string file = made_elsewhere(128);
  sqlite::Connection{locations.database()}.run("UPDATE winners SET retired = 1, failed = 1");
  EXPECT_EQ(import_all({file}).superseded, 1);
  EXPECT_THAT(winners(), IsEmpty());
}

TEST_F(Exchanging, OneBadFileChangesNothing) {
  const std::string good = made_elsewhere(128);
  const std::string text = test::read_file(good);
  const auto refusal = [&](const std::string& bytes) {
    return error_of([&] { import_all({good, folder.write("bad.json", bytes)}); });
  };
  const auto edited = [&text](const char* key, const Json& value) {
    Json json = Json::parse(text);
    json["winners"][0]["results"][0]["result"][Json::json_pointer{key}] = value;
    return dump(json);
  };
  become_another_machine();
  EXPECT_THAT(refusal(text.substr(0, text.size() / 2)),
              AllOf(HasSubstr("bad.json"), HasSubstr("truncated")));
  EXPECT_THAT(refusal(""), HasSubstr("not a gridtune recording or export"));
  EXPECT_THAT(refusal(edited("/policy/block", {2048, 1, 1})), HasSubstr("block"));
  EXPECT_THAT(refusal(edited("/range/max", {1, 1, 1})), HasSubstr("range"));
  EXPECT_THAT(refusal(edited("/kernel", "other")), HasSubstr("another kernel"));
  EXPECT_TRUE(service->store().is_new());

  std::filesystem::remove(locations.table());
  std::filesystem::create_directories(locations.table() + "/in the way");
  EXPECT_THAT(error_of([&] { import_all({good}); }), HasSubstr("table"));
  EXPECT_TRUE(service->store().is_new());
}

TEST_F(Exchanging, ImportingAgainDoesNotUndoForget) {
  const std::string file = made_elsewhere(128, {{small}, {large}});
  become_another_machine();
  import_all({file});
  service->control().forget({"dot", "", TypedSize{small}});
  const ImportReport again = import_all({file});
  EXPECT_EQ(std::tie(again.imported, again.unchanged, again.superseded), std::tuple(0, 1, 1));
  EXPECT_THAT(again.notes, Contains(HasSubstr("forget")));
  EXPECT_THAT(published("dot").at(0).winners, SizeIs(1));
}

TEST_F(Exchanging, AFileWithSortedKeysIsReadAlike) {
  const std::string file = made_elsewhere(128, {{small}, {large}});
  const std::string sorted = dump(Json::parse(test::read_file(file)));
  ASSERT_LT(sorted.find("\"results\""), sorted.find("\"spec\""));
  become_another_machine();
  EXPECT_EQ(import_all({folder.write("sorted.json", sorted)}).imported, 2);
  EXPECT_EQ(test::read_file(export_as("again.json")), test::read_file(file));
}

TEST_F(Exchanging, AFileMayBeLargerThanAnyOneValueInIt) {
  const std::string text = test::read_file(made_elsewhere(128));
  const std::string mebibyte = '"' + std::string(1 << 20, 'x') + '"';
  const auto with_notes = [&](const std::string& notes) {
    return folder.write("large.json", "{\"notes\":" + notes + "," + text.substr(1));
  };
  std::string list = "[" + mebibyte;
  for (int i = 0; i < 65; ++i) {
    list += "," + mebibyte;
  }
  become_another_machine();
  const std::string one_value = with_notes('"' + std::string(65 << 20, 'x') + '"');
  EXPECT_THAT(error_of([&] { import_all({one_value}); }), HasSubstr("limit of 64 MiB"));
  EXPECT_EQ(import_all({with_notes(list + "]")}).imported, 1);
}

TEST_F(Exchanging, WhatWouldWriteWaitsForAnImportAndOutlastsItsFailure) {
  const std::vector<OpenFile> files{OpenFile{made_elsewhere(128, {{large}})},
                                    OpenFile{folder.write("bad.json", "")}};
  become_another_machine("dot 1 a\n");
  const RowId job = start(request_for({"dot"}));
  std::vector<std::string> order;
  service->exchange().import_results(files, {}, [&](const auto&) { order.emplace_back("import"); });
  service->gate().run(StoreAccess::writes, [&] { order.emplace_back("write"); });
  service->gate().run(StoreAccess::reads, [&] { order.emplace_back("read"); });
  EXPECT_EQ(service->status().winners, 0);
  EXPECT_EQ(finish(job).job.state, JobState::done);
  EXPECT_THAT(order, testing::ElementsAre("read", "import", "write"));
  ASSERT_THAT(published("dot").at(0).winners, SizeIs(1));
  EXPECT_EQ(winners().at(0).size, Size{small});
}

TEST_F(Exchanging, ADatabaseThatWasMovedIsStillExportedAndImportedInto) {
  const std::string file = made_elsewhere(128, {{large}});
  made_elsewhere(64);
  std::filesystem::rename(locations.database(), folder / "moved");
  EXPECT_EQ(import_all({file}).imported, 1);
  EXPECT_EQ(service->status().winners, 2);
  const Json exported = Json::parse(test::read_file(export_as("both.json")));
  EXPECT_EQ(exported["winners"][0]["results"].size(), 2);
  EXPECT_FALSE(std::filesystem::exists(locations.database()));
}

class Suspending : public Exchanging {
 protected:
  void run_sql(const char* sql) { sqlite::Connection{locations.database()}.execute(sql); }
};

TEST_F(Suspending, IsNamedByExportShowAndImport) {
  const std::string file = made_elsewhere(128, {{small}, {large}});
  run_sql("UPDATE winners SET criteria = NULL WHERE size_x = 4096");
  const Replacement output{folder / "some.json"};
  const auto report = await<ExportReport>(
      [&](auto reply) { service->exchange().run_export(write_export, {}, output.file(), reply); });
  EXPECT_EQ(report.winners, 1);
  EXPECT_THAT(report.notes, Contains(AllOf(HasSubstr("1 winner of dot"), HasSubstr("check dot"))));

  run_sql("UPDATE winners SET criteria = NULL");
  const auto says_so = AllOf(HasSubstr("suspended"), HasSubstr("gridtune check dot"));
  EXPECT_THAT(error_of([&] { export_as("none.json"); }), says_so);
  EXPECT_THAT(error_of([&] { show_result(service->store(), {"dot"}); }), says_so);

  become_another_machine("dot 1 a\n");
  run_sql("UPDATE kernels SET criteria = 'stricter'");
  EXPECT_THAT(import_all({file}).notes, Contains(AllOf(HasSubstr("2 winners"), says_so)));
  EXPECT_THAT(published("dot"), IsEmpty());
}

TEST_F(Suspending, KeepsARollbackFromAWinner) {
  for (const int threads : {64, 128, 1024}) {
    host.best_threads = threads;
    tune(request_for({"dot"}));
  }
  run_sql("UPDATE winners SET criteria = 'looser' WHERE id = 2");
  service->control().rollback({"dot"});
  EXPECT_EQ(threads_at(small), 64);
}

}  // namespace
}  // namespace gridtune
