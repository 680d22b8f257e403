// A daemon that nobody types commands to, and its settings changing under it.
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::HasSubstr;

class Unattended : public FakeGpu {
 protected:
  Unattended() { ::setenv("GRIDTUNE_HOME", home.folder().c_str(), 1); }

  [[nodiscard]] bool logs(const std::string& text) const {
    return eventually(
        [&] { return read_file(home.folder() / "gridtuned.log").find(text) != std::string::npos; });
  }
  void reload(const std::string& settings) {
    configure(settings);
    ASSERT_EQ(::kill(static_cast<pid_t>(status().pid), SIGHUP), 0);
  }
};

TEST_F(Unattended, OneCommandKeepsAUsersDaemonRunningAndTuning) {
  configure("idle_exit = '100ms'");
  add({dot});
  EXPECT_EQ(home.json({"auto"}).at("on"), false);
  EXPECT_THAT(home.gridtune({"auto", "on"}).out, HasSubstr("systemctl --user"));
  const Handle handle = open(dot);
  EXPECT_TRUE(eventually([&] { return handle.query(100'000).origin == Origin::tuned; }));
  EXPECT_TRUE(job_becomes(1, JobState::done));
  EXPECT_TRUE(eventually([&] { return status().workers.empty(); }));

  const std::int64_t pid = status().pid;
  home.json({"auto", "off"});
  EXPECT_TRUE(ends(pid));
  EXPECT_TRUE(refused(home.gridtune({"auto", "maybe"}), 2, "maybe"));
}

TEST_F(Unattended, AMachineWideDaemonFollowsAWatchedPlugin) {
  std::filesystem::create_directory(home.folder() / "kernels");
  home.write("kernels/dot.so", fake_plugin({dot}));
  configure("plugin_folders = ['kernels']");
  const Process daemon = home.start("bin/gridtuned", {"--system"});
  const Handle handle = open(dot);
  const auto gets_threads = [&](std::uint32_t threads) {
    return eventually([&] { return handle.query(1 << 20).block.x == threads; });
  };
  EXPECT_TRUE(gets_threads(dot.best_threads));
  home.write("kernels/dot.so", fake_plugin({{.name = "dot", .best_threads = 512}}));
  EXPECT_TRUE(gets_threads(512));

  std::filesystem::permissions(home.write("kernels/open.so", fake_plugin({{.name = "open"}})),
                               std::filesystem::perms::all);
  EXPECT_TRUE(logs("other users could overwrite it"));
  EXPECT_EQ(status().kernels, 1);
}

TEST_F(Unattended, TheCommandThatStartsADaemonFindsTheWatchedPluginsAsTheyAre) {
  std::filesystem::create_directory(home.folder() / "kernels");
  configure("plugin_folders = ['kernels']");
  for (const std::uint32_t best : {64U, 512U}) {
    home.write("kernels/dot.so", fake_plugin({{.name = "dot", .best_threads = best}}));
    const JobReport report = home.json({"tune", "dot"});
    EXPECT_EQ(report.results.back().policy.block.x, best);
    home.json({"stop"});
  }
}

TEST_F(Unattended, SighupReloadsTheSettingsUnlessTheyAreBroken) {
  add({dot});
  const std::int64_t pid = status().pid;
  reload("log_level = 'debug'\nauto_memory = 'lots'");
  EXPECT_TRUE(logs("the old settings stay"));
  EXPECT_TRUE(logs("auto_memory"));
  home.json({"tune"});
  EXPECT_THAT(read_file(home.folder() / "gridtuned.log"), Not(HasSubstr("debug:")));

  reload("log_level = 'debug'\nauto_memory = '512 MiB'");
  EXPECT_TRUE(logs("reloaded"));
  home.json({"tune"});
  EXPECT_TRUE(logs("debug:"));
  EXPECT_EQ(status().pid, pid);
}

TEST_F(Unattended, AWrongValueOfASettingIsNamed) {
  for (const std::string setting :
       {"metrics = 0", "metrics = 70000", "metrics = 'example.org:80'", "metrics = '::1'",
        "auto_memory = 4", "auto_memory = '2x2'", "plugin_folders = '/opt'"}) {
    configure(setting);
    EXPECT_TRUE(refused(home.gridtune({"list"}), 1, setting.substr(0, setting.find(' '))));
  }
}

}  // namespace
}  // namespace gridtune::test
