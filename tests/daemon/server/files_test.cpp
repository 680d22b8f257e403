// The two files that people hand to the daemon: recordings and settings.
#include <gmock/gmock.h>

#include <random>

#include <gridtune/plan.hpp>

#include "client/model/text.hpp"
#include "daemon/exchange/export_document.hpp"
#include "daemon/exchange/gzip.hpp"
#include "daemon/exchange/recording_file.hpp"
#include "daemon/server/settings.hpp"
#include "tests/daemon/fake_host.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune {
namespace {

std::uint64_t write_recording(const OpenFile& file, const Recording& recording) {
  DocumentWriter document{file};
  for (const RecordedKernel& kernel : recording.kernels) {
    begin_recorded_kernel(document, kernel);
    for (const RecordedSize& recorded : kernel.sizes) {
      add_recorded_size(document, recorded);
    }
  }
  return document.finish();
}

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

/// 320 candidates at each size. They take from 2 us up, and samples scatter by 1%.
Recording noisy_recording(std::uint64_t sizes) {
  RecordedKernel kernel{{"dot", complete(Contract{}.grid_stride()), "a"}, fake_target()};
  std::mt19937 random{1};
  for (std::uint64_t i = 0; i < sizes; ++i) {
    RecordedSize& recorded = kernel.sizes.emplace_back(RecordedSize{Size{(i + 1) << 20}});
    for (std::uint32_t n = 0; n < 320; ++n) {
      const double ns = std::uniform_real_distribution{2e3, 6e3}(random) * (1 << (i % 6));
      const auto samples = [&](std::size_t count) {
        std::vector<double> drawn(count);
        std::ranges::generate(drawn,
                              [&] { return std::normal_distribution{ns, ns / 100}(random); });
        return drawn;
      };
      Measurement measurement{.policy = Policy::capped(32 * (1 + (n / 10)), 0.5 * (1 << (n % 10))),
                              .screening = samples(2),
                              .bursts = samples(4),
                              .held_out = samples(4)};
      Plan{kernel.spec.contract, measurement.policy, limits_of(kernel.target)}.launch(
          recorded.size, measurement.launch);
      recorded.measurements.push_back(measurement);
    }
  }
  return {{kernel}};
}

class RecordingFile : public testing::Test {
 protected:
  std::string packed(const Recording& recording = noisy_recording(1)) {
    Replacement output{folder / "written.gz"};
    write_recording(output.file(), recording);
    output.commit();
    return folder.read("written.gz");
  }
  std::string plain() { return gunzip(OpenFile{folder.write("packed", packed())}, 1 << 20); }
  std::string edited(const std::string& from, const std::string& to) {
    std::string text = plain();
    return text.replace(text.find(from), from.size(), to);
  }
  std::string refusal(const std::string& bytes) {
    return error_of([&] { read_recording(OpenFile{folder.write("given", bytes)}); });
  }

  ScratchFolder folder;
};

TEST_F(RecordingFile, KeepsPoliciesLaunchesOutcomesAndWholeNanoseconds) {
  Recording recording = noisy_recording(1);
  Measurement& given = recording.kernels[0].sizes[0].measurements[7];
  given.outcome = Outcome::wrong;
  given.detail = "out[3]";
  given.bursts = {0.2, 1500.6};
  const Recording read = read_recording(OpenFile{folder.write("r", packed(recording))});
  const Measurement& found = read.kernels.at(0).sizes.at(0).measurements.at(7);
  EXPECT_TRUE(found.policy == given.policy && found.launch == given.launch);
  EXPECT_EQ(std::tie(found.outcome, found.detail), std::tie(given.outcome, given.detail));
  EXPECT_THAT(found.bursts, testing::ElementsAre(1, 1501));
}

TEST_F(RecordingFile, HoldsEightThousandMeasurementsIn300KB) {
  EXPECT_LT(packed(noisy_recording(25)).size(), 300'000);
}

TEST_F(RecordingFile, MayBePlainJsonWithAByteOrderMark) {
  EXPECT_EQ(refusal("\xEF\xBB\xBF" + plain() + "\r\n"), "");
}

TEST_F(RecordingFile, ErrorsNameTheFileAndTheCause) {
  std::string flipped = packed();
  flipped[flipped.size() - 6] ^= 1;
  EXPECT_THAT(refusal(flipped), AllOf(HasSubstr(folder / "given"), HasSubstr("damaged")));
  EXPECT_THAT(refusal(packed().substr(0, 2000)), HasSubstr("truncated"));
  EXPECT_THAT(refusal(plain().substr(0, 2000)), HasSubstr("truncated"));
  for (const char* foreign : {"", "hello", "[1]", "{\"format\": 3}"}) {
    EXPECT_THAT(refusal(foreign), HasSubstr("not a gridtune recording"));
  }
  EXPECT_THAT(refusal(std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(refusal(edited("\"version\":1", "\"version\":2")), HasSubstr("newer"));
  EXPECT_THAT(refusal(edited("\"sm_count\":8", "\"sm_count\":0")), HasSubstr("sm_count"));
  EXPECT_THAT(refusal(edited("0.5,[", "0.5,[-")), HasSubstr("positive"));
  EXPECT_THAT(refusal(edited("[[32,1,1]", "[[0,1,1]")), HasSubstr("cannot be launched"));
  EXPECT_THAT(refusal(edited("\"mapping\":0", "\"mapping\":9")), HasSubstr("contract"));
  EXPECT_THAT(refusal(edited("\"rows\"", "\"cows\"")), HasSubstr("rows"));
  const OpenFile large{folder.write("large", Deflater{}.finish(std::string(2 << 20, ' ')))};
  EXPECT_THAT(error_of([&] { gunzip(large, 1 << 20); }), HasSubstr("limit"));
}

TEST_F(RecordingFile, ErrorsSayWhereTheDamageIs) {
  const std::vector<std::array<std::string, 3>> damages{
      {"\"sm_count\":8", "\"sm_count\":-1",
       "kernel \"dot\": target.device.model.sm_count: expected"},
      {"\"registers\":32", "\"registers\":3.5", "registers: expected a whole number"},
      {"\"items\":1", "\"items\":4294967297", "spec.contract.axes.items: expected"},
      {"\"resident_blocks\":[", "\"resident_blocks\":[-", "resident_blocks: expected"},
      {"\"name\":\"dot\"", "\"name\":null", "kernel 1: spec.name: "},
      {"\"cache\":\"warm\"", "\"cache\":1", "cache: expected a word"},
      {"\"cache\"", "\"cash\"", "cache: it is missing"},
      {"[[32,1,1]", "[1],[[32,1,1]", "size 2^20, row 1: a row is a list of"},
      {"1.0,[", "1.0,[null,", "row 2: samples are"},
      {"\"cache\"", "\n\n oops", "line 3, column 2"}};
  for (const auto& [from, to, complaint] : damages) {
    EXPECT_THAT(refusal(edited(from, to)), HasSubstr(complaint));
  }
  EXPECT_EQ(refusal(edited("[[32,1,1]", "[[32.0,1.0,1]")), "");
}

TEST(RecordingName, LeavesOutTheFolderAndTheEndings) {
  EXPECT_EQ(recording_name("/a.b/h100.v2.json.gz"), "h100.v2");
  EXPECT_EQ(recording_name("/h100"), "h100");
  EXPECT_EQ(recording_name("/.json"), ".json");
}

TEST(SettingsFile, IsOptionalAndMayComeFromWindows) {
  const ScratchFolder folder;
  EXPECT_EQ(load_settings(folder / "none").launch_timeout, 10s);
  const Settings settings = load_settings(folder.write(
      "s", "\xEF\xBB\xBFworker = \"w\"\r\nidle_exit = \"90s\"\r\nlog_level = \"debug\"\r\n"));
  EXPECT_EQ(settings.worker, folder / "w");
  EXPECT_EQ(settings.idle_exit, 90s);
  EXPECT_EQ(settings.log_level, LogLevel::debug);
}

TEST(SettingsFile, TakesAGroupARetentionAndALevelInCapitals) {
  const ScratchFolder folder;
  const auto load = [&](const char* line) { return load_settings(folder.write("s", line)); };
  EXPECT_EQ(load("").admin_group, std::nullopt);
  EXPECT_EQ(load("admin_group = \"root\"").admin_group, 0);
  EXPECT_EQ(load("").keep_measurements, std::chrono::days{90});
  EXPECT_EQ(load("keep_measurements = \"forever\"").keep_measurements, std::nullopt);
  EXPECT_EQ(load("log_level = \"DEBUG\"").log_level, LogLevel::debug);
}

TEST(SettingsFile, ErrorsNameTheFileTheLineAndTheKey) {
  const ScratchFolder folder;
  for (const std::string line :
       {"idel_exit = \"1s\"", "idle_exit = 5", "idle_exit = \"soon\"", "idle_exit = 5s",
        "log_level = \"loud\"", "worker = \"open", "admin_group = -1",
        "admin_group = \"no such group\"", "keep_measurements = 90"}) {
    const std::string path = folder.write("s", "# first\n" + line + "\n");
    EXPECT_THAT(error_of([&] { load_settings(path); }),
                testing::StartsWith(path + ":2: " + line.substr(0, line.find(' ')) + ": "));
  }
}

}  // namespace
}  // namespace gridtune
