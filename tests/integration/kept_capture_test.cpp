// A capture that is added as a plugin is tuned without its program, for `gridtune run` to serve.
#include "client/formats/capture/capture.hpp"
#include "client/formats/table/table.hpp"
#include "tests/integration/fake_gpu.hpp"
#include "tests/support/proved_ptx.hpp"

namespace gridtune::test {
namespace {

class KeptCapture : public FakeGpu {
 protected:
  KeptCapture() {
    std::string archive;
    write_capture({.symbol = "fill",
                   .device = fake_device().model,
                   .launch = {512, 32},
                   .arguments = {std::string{"\0\0\0\x40\0\0\0\0", 8}},
                   .ptx = {fill_ptx},
                   .memory = {{.address = 1 << 30, .before = users_data_, .after = users_data_}}},
                  [&archive](std::string_view part) { archive += part; });
    home.json({"plugin", "add", home.write("fill-1.capture", archive)});
  }

  /// What `gridtune run` reads. The fake GPU is fastest with blocks of 128 threads.
  void expect_proved_winner_in(const std::filesystem::path& table) const {
    const std::string bytes = read_file(table);
    EXPECT_EQ(bytes.find(users_data_), std::string::npos);
    const auto read = [&bytes](std::uint64_t offset, std::size_t length) {
      return bytes.substr(std::min(offset, bytes.size()), length);
    };
    EXPECT_EQ(find_entry(read, proved_symbols_entry).value().sections.size(), 1U);
    const std::string name = home.json({"list"}).at("kernels").at(0).at("spec").at("name");
    EXPECT_THAT(name, testing::StartsWith("fill@"));
    const TableSection section = find_entry(read, name).value().sections.at(0);
    EXPECT_TRUE(section.is_proved);
    EXPECT_EQ(section.function.symbol, "fill");
    ASSERT_EQ(section.winners.size(), 1U);
    EXPECT_EQ(section.winners[0].size, Size{512 * 32});
    EXPECT_EQ(section.winners[0].policy, Policy::exact(128));
  }

  const std::string users_data_ = "what only the user may read";
};

TEST_F(KeptCapture, IsTunedByAScheduleAfterItsFileIsGone) {
  std::filesystem::remove(home.folder() / "fill-1.capture");
  home.json({"schedule", "add", "--every", "1s"});
  ASSERT_TRUE(job_becomes(1, JobState::done));
  expect_proved_winner_in(home.folder() / "table");
}

TEST_F(KeptCapture, IsTunedByAFleetWhoseMergeCarriesItsProvedWinner) {
  std::filesystem::permissions(home.write("sbatch", "#!/bin/sh\necho 7\n"),
                               std::filesystem::perms::owner_all);
  const char* script = R"(PATH=$PWD:$PATH; "$0" fleet -o fleet --settings settings.toml &&
                          SLURM_ARRAY_TASK_ID=1 bash fleet/task.sh && bash fleet/merge.sh)";
  const Finished fleet = home.start("/bin/sh", {"-c", script, built("bin/gridtune")}).wait();
  ASSERT_EQ(fleet.status, 0) << fleet;
  expect_proved_winner_in(home.folder() / "fleet/table");

  const Home node;
  node.json({"import", home.folder() / "fleet/results.json.gz"});
  expect_proved_winner_in(node.folder() / "table");
}

}  // namespace
}  // namespace gridtune::test
