// Backups, and what becomes of the daemon's files when something goes wrong.
#include <fcntl.h>
#include <sys/resource.h>

#include "db/database_file.hpp"
#include "db/sqlite.hpp"
#include "tests/integration/fake_gpu.hpp"
#include "tests/integration/raw_client.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const FakeKernel exact_dot{.name = "dot", .contract = complete(Contract{})};
const FakeKernel gelu{.name = "gelu", .contract = exact_dot.contract, .best_threads = 512};

class Storage : public FakeGpu {
 protected:
  Storage() {
    add({exact_dot});
    home.json({"tune"});
  }

  [[nodiscard]] Json state() const {
    return {home.json({"list"}), home.json({"plugin", "list"}), home.json({"show", "dot"}),
            home.json({"schedule", "list"})};
  }
  [[nodiscard]] std::string file(const std::string& name) const {
    return read_file(home.folder() / name);
  }
  [[nodiscard]] Words file_names() const {
    Words names;
    for (const auto& entry : fs::recursive_directory_iterator{home.folder()}) {
      names.push_back(entry.path());
    }
    return names;
  }
  /// Returns the name of a copy of the backup, changed by `sql`.
  std::string edited_backup(const std::string& name, const std::string& sql) {
    sqlite::Connection{home.write(name, file("backup"))}.execute(sql);
    return name;
  }
};

TEST_F(Storage, ARestoreBringsBackWinnersPluginsAndSchedulesInTheSameDaemon) {
  home.json({"schedule", "add", "dot", "--every", "6h"});
  const Json before = state();
  const std::int64_t daemon = status().pid;
  const BackupReport written = home.json({"backup", "backup"});
  EXPECT_EQ(written.winners, 2);
  EXPECT_EQ(written.bytes, fs::file_size(home.folder() / "backup"));

  home.json({"schedule", "remove", "1"});
  add({gelu});
  home.json({"tune"});
  ASSERT_EQ(served(exact_dot, 1 << 20).origin, Origin::default_launch);

  fs::remove(home.folder() / "fake.so");  // so that only the backup's copy can be tuned
  const BackupReport restored = home.json({"restore", "backup"});
  EXPECT_EQ(state(), before);
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
  EXPECT_EQ(served(gelu, 1 << 20).origin, Origin::default_launch);
  EXPECT_EQ(home.json({"tune", "dot"}).at("results").size(), 2) << "its plugin is back too";

  home.json({"restore", restored.previous});
  EXPECT_EQ(served(gelu, 1 << 20).block, Dim3{512});
  EXPECT_EQ(home.json({"tune", "gelu"}).at("results").size(), 2);
  EXPECT_EQ(status().pid, daemon);
  EXPECT_THAT(file_names(), Each(Not(HasSubstr("partial"))));
}

TEST_F(Storage, ABackupInMidSweepHasTheFinishedSizesAndARestoreWaitsForNoJob) {
  const FakeKernel slow = gated("slow");
  add({slow}, "slow.so");
  const JobReport sweep = home.json({"tune", "slow", "--detach"});
  ASSERT_TRUE(reaches_gate());
  ASSERT_TRUE(eventually([&] { return served(slow, 1 << 12).origin == Origin::tuned; }));
  EXPECT_EQ(home.json({"backup", "-o", "backup"}).at("winners"), 3);
  EXPECT_TRUE(refused(home.gridtune({"restore", "backup"}), 1, "job 2 has not ended"));
  open_gate();
  ASSERT_TRUE(job_becomes(sweep.job.id, JobState::done));

  home.json({"restore", "backup"});
  EXPECT_EQ(served(slow, 1 << 12).origin, Origin::tuned);
  EXPECT_EQ(served(slow, 1 << 24).origin, Origin::default_launch);
  EXPECT_EQ(jobs().at(0).state, JobState::cancelled);
}

TEST_F(Storage, ABadBackupIsNamedAndChangesNothing) {
  home.json({"backup", "backup"});
  const Json before = state();
  const std::string whole = file("backup");
  std::string torn = whole;
  torn.replace(torn.size() / 2, 8192, 8192, 'x');
  const std::map<std::string, std::string> causes{
      {"missing", "No such file"},
      {home.write("empty", ""), "not a gridtune backup"},
      {home.write("text", std::string(5000, 'x')), "not a gridtune backup"},
      {home.write("half", whole.substr(0, whole.size() / 2)), "truncated"},
      {home.write("torn", torn), "damaged"},
      {edited_backup("foreign", "PRAGMA application_id = 7"), "not a gridtune backup"},
      {edited_backup("newer", "PRAGMA user_version = 999"), "newer gridtune"},
      {edited_backup("plugin", "UPDATE plugin_files SET bytes = x'00'"), "checksum"},
      {edited_backup("name", "UPDATE plugin_files SET copy = '../table'"), "checksum"},
      {edited_backup("result", "UPDATE results SET detail = '{'"), "cannot be read"}};
  for (const auto& [path, cause] : causes) {
    const Finished finished = home.gridtune({"restore", path});
    EXPECT_TRUE(refused(finished, 1, cause));
    EXPECT_THAT(finished.err, testing::AllOf(HasSubstr(path), Not(HasSubstr("partial"))));
  }
  EXPECT_TRUE(refused(home.gridtune({"backup", "no/folder"}), 1, "No such file"));
  EXPECT_TRUE(refused(home.gridtune({"backup", "gridtune.db"}), 1, "own files"));
  EXPECT_EQ(state(), before);
  EXPECT_THAT(file_names(), Each(Not(testing::ContainsRegex("partial|before-restore"))));
}

TEST_F(Storage, ACorruptDatabaseIsSetAsideAndItsMessageLeadsBack) {
  const Json before = state();
  home.json({"backup", "backup"});
  home.json({"stop"});
  const std::string damaged = file("gridtune.db").replace(4096, 8192, 8192, 'x');
  home.write("gridtune.db", damaged);

  EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "`gridtune restore`"));
  EXPECT_TRUE(file("gridtune.db.corrupt-1") == damaged);
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
  EXPECT_TRUE(refused(home.gridtune({"backup", "backup"}), 1, "nothing to back up"));
  home.json({"restore", "backup"});
  EXPECT_EQ(state(), before);
  EXPECT_TRUE(refused(home.gridtune({"backup", "gridtune.db.corrupt-1"}), 1, "own files"));
  EXPECT_TRUE(file("gridtune.db.corrupt-1") == damaged);
}

TEST_F(Storage, ADatabaseThatWasCutToNothingIsDamagedAndNotNew) {
  home.json({"stop"});
  home.write("gridtune.db", "");
  EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "`gridtune restore`"));
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
  EXPECT_FALSE(fs::is_empty(home.folder() / "plugins"));
}

TEST_F(Storage, AMissingDatabaseLeavesTheBackupTheTableAndTheCopiesNightAfterNight) {
  const Json before = state();
  home.json({"backup", "backup"});
  const std::string backup = file("backup");
  home.json({"stop"});
  fs::remove(home.folder() / "gridtune.db");

  EXPECT_TRUE(refused(home.gridtune({"backup", "backup"}), 1, "was missing"));
  for (const char* name : {"backup", "another"}) {
    EXPECT_TRUE(refused(home.gridtune({"backup", name}), 1, "nothing to back up"));
    home.json({"stop"});
  }
  EXPECT_TRUE(file("backup") == backup);
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
  EXPECT_FALSE(fs::is_empty(home.folder() / "plugins"));

  home.json({"restore", "backup"});
  EXPECT_EQ(state(), before);
  EXPECT_EQ(home.json({"backup", "backup"}).at("previous"), "");
  EXPECT_THAT(file_names(), Each(Not(HasSubstr("lost"))));
}

TEST_F(Storage, ADatabaseThatIsDeletedUnderTheDaemonIsMissedAtOnce) {
  home.json({"backup", "backup"});
  const std::int64_t daemon = status().pid;
  fs::remove(home.folder() / "gridtune.db");
  EXPECT_TRUE(refused(home.gridtune({"backup", "backup"}), 1, "was missing"));
  EXPECT_TRUE(ends(daemon));
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
  EXPECT_EQ(home.json({"restore", "backup"}).at("winners"), 2);
}

TEST_F(Storage, ThePluginsCopiesOutliveTheDatabaseAndTheTable) {
  home.json({"stop"});
  fs::remove(home.folder() / "gridtune.db");
  fs::remove(home.folder() / "table");
  EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "was missing"));
  EXPECT_FALSE(fs::is_empty(home.folder() / "plugins"));
}

TEST_F(Storage, ANewHomeDestroysNoBackupOfTheOldOne) {
  Home other;
  const std::string path = home.folder() / "backup";
  other.write("settings.toml", file("settings.toml"));
  other.set("FAKE_GPU", "GPU-" + other.folder().filename().string());
  other.unset("CUDA_VISIBLE_DEVICES");
  other.unset("CUDA_DEVICE_ORDER");
  other.json({"backup", path});
  other.json({"backup", path});  // An empty one may replace another.
  home.json({"backup", path});
  const std::string backup = file("backup");

  EXPECT_TRUE(refused(other.gridtune({"backup", path}), 1, "nothing to back up"));
  other.json({"plugin", "add", other.write("gelu.so", fake_plugin({gelu}))});
  EXPECT_TRUE(refused(other.gridtune({"backup", path}), 1, "nothing to back up"));
  EXPECT_TRUE(file("backup") == backup);

  other.json({"tune"});
  EXPECT_EQ(other.json({"backup", path}).at("previous"), path + ".kept-1");
  EXPECT_EQ(other.json({"backup", path}).at("previous"), "");
  EXPECT_TRUE(file("backup.kept-1") == backup);
}

TEST_F(Storage, ABackupReplacesAnEarlierOneOfTheSameDatabaseOrAnyOtherFile) {
  home.write("backup", std::string(5000, 'x'));
  for (const Words& change :
       std::vector<Words>{{"list"}, {"tune"}, {"forget", "dot"}, {"plugin", "remove", "fake"}}) {
    home.json(change);
    EXPECT_EQ(home.json({"backup", "backup"}).at("previous"), "") << dump(change);
  }
  home.json({"stop"});
  home.write("plain", file("gridtune.db"));
  EXPECT_EQ(home.json({"backup", "plain"}).at("previous"), "");
}

TEST_F(Storage, ABackupThatLacksAPluginKeepsTheOlderOneThatHasIt) {
  home.json({"backup", "backup"});
  fs::remove(fs::directory_iterator{home.folder() / "plugins"} -> path());
  const BackupReport second = home.json({"backup", "backup"});
  EXPECT_THAT(home.json({"restore", second.previous}).at("lacking"), IsEmpty());
}

TEST_F(Storage, ALargePluginIsBackedUpInPiecesAndDoesNotSwellTheRestoredDatabase) {
  const std::string plugin = fake_plugin({gelu}) + std::string(5 << 20, ' ');
  home.json({"plugin", "add", home.write("large.so", plugin)});
  home.json({"backup", "backup"});
  EXPECT_EQ(sqlite::Connection{home.folder() / "backup"}.run(
                "SELECT max(length(bytes)) FROM plugin_files"),
            1 << 20);
  home.json({"plugin", "remove", "large"});
  home.json({"restore", "backup"});
  EXPECT_EQ(home.json({"tune", "gelu"}).at("results").size(), 2);
  home.json({"stop"});
  EXPECT_LT(fs::file_size(home.folder() / "gridtune.db"), 1 << 20);
}

TEST_F(Storage, ABackupGoesToADescriptorThatCannotBeRead) {
  const std::string path = home.write("backup", "");
  const FileDescriptor target{::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
  EXPECT_EQ(
      RawClient{home.folder()}.send(request("backup", PathArgument{path}), {target.get()}).error(),
      "");
  EXPECT_EQ(home.json({"restore", "backup"}).at("winners"), 2);
}

TEST_F(Storage, EachCommitIsSynced) {
  constexpr int full = 2;
  const OpenDatabase opened = open_database(home.folder() / "another.db", migrations());
  EXPECT_GE(opened.connection.run("PRAGMA synchronous"), full);
}

TEST_F(Storage, ABackupNamesADamagedPluginAndStillRestoresTheWinners) {
  home.write(fs::directory_iterator{home.folder() / "plugins"} -> path(), "damaged");
  EXPECT_THAT(home.gridtune({"backup", "backup"}).out, HasSubstr("not the files of fake"));
  home.json({"plugin", "remove", "fake"});
  EXPECT_EQ(home.json({"restore", "backup"}).at("lacking"), Json::array({"fake"}));
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
}

TEST_F(Storage, ANewerDatabaseIsRefusedAndLeftAsItIs) {
  home.json({"stop"});
  sqlite::Connection{home.folder() / "gridtune.db"}.execute("PRAGMA user_version = 999");
  const std::string database = file("gridtune.db");
  EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "newer gridtune"));
  EXPECT_TRUE(file("gridtune.db") == database);
  EXPECT_EQ(served(exact_dot, 1 << 20).origin, Origin::tuned);
}

/// A limit on the size of its files fails the daemon's writes, as a full disk does.
TEST_F(Storage, WhenNothingCanBeWrittenTheOldTableAndDataStay) {
  home.json({"backup", "backup"});
  const Json before = state();
  const std::string table = file("table");
  const std::string backup = file("backup");
  const auto daemon = static_cast<pid_t>(status().pid);
  rlimit usual{};
  ASSERT_EQ(::prlimit(daemon, RLIMIT_FSIZE, nullptr, &usual), 0);
  const rlimit full{1, usual.rlim_max};
  ASSERT_EQ(::prlimit(daemon, RLIMIT_FSIZE, &full, nullptr), 0);

  home.write("other.so", fake_plugin({gelu}));
  for (const Words& command : std::vector<Words>{{"tune"},
                                                 {"plugin", "add", "other.so"},
                                                 {"plugin", "remove", "fake"},
                                                 {"backup", "backup"},
                                                 {"restore", "backup"}}) {
    const Finished finished = home.gridtune(command);
    EXPECT_TRUE(refused(finished, 1, "cannot ")) << dump(command);
    EXPECT_THAT(finished.err, testing::ContainsRegex("too large|may be full"));
  }
  EXPECT_EQ(state(), before);
  EXPECT_TRUE(file("table") == table && file("backup") == backup);

  ASSERT_EQ(::prlimit(daemon, RLIMIT_FSIZE, &usual, nullptr), 0);
  EXPECT_EQ(home.json({"tune"}).at("results").size(), 2);
  EXPECT_THAT(file_names(), Each(Not(HasSubstr("partial"))));
}

TEST_F(Storage, TheRetentionSettingPrunesAllButTheWinnersMeasurements) {
  home.json({"tune"});
  const Json before = state();
  const sqlite::Connection db{home.folder() / "gridtune.db"};
  const auto measured = [&db] { return db.run("SELECT count(DISTINCT result) FROM measurements"); };
  db.run("UPDATE results SET finished = finished - 3 * 86400");
  ASSERT_EQ(measured(), 4);

  home.json({"stop"});
  configure("keep_measurements = \"2d\"");
  EXPECT_EQ(state(), before);
  EXPECT_TRUE(eventually([&] { return measured() == 2; }));
  EXPECT_EQ(db.run("SELECT count(*) FROM winners"), 4);
}

using SharedHome = FakeGpu;

TEST_F(SharedHome, EachNodeHasItsOwnDatabase) {
  home.unset("GRIDTUNE_HOME");
  home.set("XDG_STATE_HOME", home.folder() / "state");
  home.set("XDG_CONFIG_HOME", home.folder() / "config");
  std::array<char, 256> node{};
  ASSERT_EQ(::gethostname(node.data(), node.size() - 1), 0);
  EXPECT_THAT(home.json({"list"}).at("kernels"), IsEmpty());
  const fs::path folder = home.folder() / "state/gridtune" / node.data();
  EXPECT_EQ(status().database, folder / "gridtune.db");
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

}  // namespace
}  // namespace gridtune::test
