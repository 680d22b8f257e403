// What the first release wrote, and a plugin built against its ABI: every release must open them.
#include <dlfcn.h>

#include "client/formats/capture/capture.hpp"
#include "tests/integration/fake_gpu.hpp"
#include "tests/plugins/fake_host.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

/// As in tests/fixtures/kernels.json.
const FakeKernel scale{.name = "scale",
                       .contract = complete(Contract{}.grid_stride().blocks({64, 128, 256}))};

class Format1 : public FakeGpu {
 protected:
  void take(const char* name) {
    fs::copy(fs::path{FIXTURES} / "format_1" / name, home.folder() / name,
             fs::copy_options::recursive);
  }

  void expect_served() const {
    const Answer answer = served(scale, 1 << 20);
    EXPECT_EQ(answer.origin, Origin::tuned);
    EXPECT_EQ(answer.block, Dim3{128});
    EXPECT_EQ(answer.grid, Dim3{64});
    EXPECT_EQ(served(scale, 100'000).origin, Origin::nearest);
  }

  void expect_everything_stored() const {
    const Shown shown = home.json({"show", "scale"});
    EXPECT_EQ(shown.served.winners.size(), 2);
    EXPECT_EQ(shown.result.policy, Policy::capped(128, 4));
    EXPECT_EQ(shown.measurements.size(), shown.result.candidates);
    expect_served();
    EXPECT_EQ(jobs().back().title, "tune scale");
    EXPECT_EQ(home.json({"schedule", "list"}).at("schedules").size(), 1);
    const JobReport again = home.json({"tune", "--size", "2^20"});
    EXPECT_EQ(again.results.at(0).decision, Decision::kept_incumbent);
  }
};

TEST_F(Format1, TheTableServesAnApplication) {
  take("table");
  expect_served();
}

TEST_F(Format1, TheDatabaseOpensWithAllThatItHeld) {
  take("gridtune.db");
  take("plugins");
  expect_everything_stored();
}

TEST_F(Format1, TheBackupRestores) {
  take("backup");
  home.json({"restore", "backup"});
  expect_everything_stored();
}

TEST_F(Format1, TheRecordingReplays) {
  take("recording.json.gz");
  const JobReport report = home.json({"replay", "recording.json.gz"});
  EXPECT_EQ(report.recorded_on, "Fake GPU");
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[1].policy, Policy::capped(128, 4));
}

TEST_F(Format1, TheExportImports) {
  take("export.json.gz");
  EXPECT_EQ(home.json({"import", "export.json.gz"}).at("imported"), 2);
  expect_served();
  const Shown shown = home.json({"show", "scale"});
  EXPECT_EQ(shown.measurements.size(), shown.result.candidates);
}

TEST_F(Format1, AManifestsTableExportAndBackupServeItsVariant) {
  take("manifest");
  const auto cost_in = [](const std::string& table) {
    return served_from(table).query(4096).integer("COST");
  };
  EXPECT_EQ(cost_in(home.folder() / "manifest/table"), 1);

  const Home other;
  other.json({"import", home.folder() / "manifest/export.json.gz"});
  EXPECT_EQ(cost_in(other.folder() / "table"), 1);

  home.json({"restore", "manifest/backup"});
  EXPECT_EQ(cost_in(home.folder() / "table"), 1);
  const JobReport again = home.json({"tune", "k"});
  EXPECT_EQ(again.results.at(0).decision, Decision::kept_incumbent);
}

TEST_F(Format1, TheCaptureHasItsLaunchAndMemory) {
  const std::string bytes = read_file(fs::path{FIXTURES} / "format_1/nearly_empty-1.capture");
  const Archive archive{bytes};
  archive.verify();
  const Capture capture = read_capture(archive);
  EXPECT_EQ(capture.symbol, "_Z12nearly_emptyPf");
  EXPECT_EQ(capture.launch, (Launch{1, 33}));
  const CapturedMemory& y = capture.memory.back();
  EXPECT_NE(y.after.substr(0, 33 * sizeof(float)), y.before.substr(0, 33 * sizeof(float)));
  EXPECT_EQ(y.after.substr(33 * sizeof(float)), y.before.substr(33 * sizeof(float)));
}

TEST(Abi1, ThePluginDeclaresItsLaunchToTodaysHost) {
  const std::unique_ptr<void, int (*)(void*)> library{
      ::dlopen(built("tests/plugins/abi_1.so").c_str(), RTLD_NOW), ::dlclose};
  ASSERT_TRUE(library) << ::dlerror();
  const auto entry =
      reinterpret_cast<decltype(&gridtune_plugin_v1)>(::dlsym(library.get(), "gridtune_plugin_v1"));
  ASSERT_NE(entry, nullptr);
  const gridtune_plugin_kernel& kernel = *entry()->kernels[0];
  EXPECT_STREQ(kernel.contract->name, "abi_1_increment");

  plugin_test::FakeHost host;
  ASSERT_EQ(host.declare(kernel, 1000, {4, 256}), "");
  ASSERT_EQ(host.buffers.size(), 2);
  EXPECT_EQ(std::tuple(host.buffers[0].label, host.buffers[0].role, host.buffers[0].fill,
                       host.buffers[0].high),
            std::tuple("x", GRIDTUNE_IN, GRIDTUNE_FILL_SEQUENCE, 3));
  EXPECT_EQ(std::tuple(host.buffers[1].type, host.buffers[1].role, host.buffers[1].count),
            std::tuple(GRIDTUNE_U32, GRIDTUNE_OUT, 1000));
  ASSERT_EQ(host.steps.size(), 1);
  EXPECT_EQ(host.steps[0].phase, GRIDTUNE_PHASE_MAIN);
  EXPECT_EQ(Launch::from_c(host.steps[0].launch), (Launch{4, 256}));
  EXPECT_EQ(host.steps[0].argument<std::uint64_t>(1), plugin_test::FakeHost::address_of(1));
  EXPECT_EQ(host.steps[0].argument<std::uint64_t>(2), 1000);
}

TEST(Abi1, TheRealWorkerLoadsThePlugin) {
  if (!fs::exists(built("bin/gridtune-worker"))) {
    GTEST_SKIP() << "the GPU parts were not built";
  }
  const Home home;
  home.json({"plugin", "add", built("tests/plugins/abi_1.so")});
  const KernelSpec spec = home.json({"list"}).at("kernels").at(0).at("spec");
  EXPECT_EQ(spec.name, "abi_1_increment");
  EXPECT_EQ(spec.fingerprint, "frozen");
  EXPECT_THAT(spec.sizes, ElementsAre(Size{1000}, Size{1 << 20}));
  EXPECT_EQ(dump(spec.contract), dump(complete(Contract{}.grid_stride().blocks({64, 128, 256}))));
}

}  // namespace
}  // namespace gridtune::test
