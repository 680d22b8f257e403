// `gridtune replay` on the files of other tuners.
#include <set>

#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string open_cache = R"({
"device_name": "A card", "kernel_name": "blur", "problem_size": [640, 480.0],
"tune_params_keys": ["block_size_x", "type", "fast"],
"cache": {
"a": {"block_size_x": 32, "type": "NaN", "fast": true, "time": 3.0, "times": [2.0, 4.0]},
"b": {"block_size_x": 64, "type": "half", "fast": false, "time": 1.5, "power": NaN},
"c": {"block_size_x": 96, "type": "half", "fast": false, "time": "RuntimeFailedConfig"},
"d": {"block_size_x": 128, "type": "half", "fast": true, "time": 0.1, "__error__": "Wrong"},
"e": {"block_size_x": 160, "type": [1, 2], "fast": true, "time": -Infinity},
"f": {"block_size_x": 192, "type": "half", "fast": true, "time": "InvalidConfig"},)";

const std::string whole_cache = open_cache.substr(0, open_cache.size() - 1) + "}}";

const std::string t4 = R"({"metadata": {"timeunit": "miliseconds"}, "results": [
{"configuration": {"TILE": 1}, "invalidity": "correct",
 "measurements": [{"name": "energy", "value": 0.001}, {"name": "time", "value": 4, "unit": ""}]},
{"configuration": {"TILE": 2}, "invalidity": "correct", "times": {"runtimes": [1, 3]},
 "measurements": []},
{"configuration": {"TILE": 3}, "invalidity": "correct",
 "measurements": [{"name": "time", "value": 2500, "unit": "us"}]},
{"configuration": {"TILE": 4}, "invalidity": "correctness",
 "measurements": [{"name": "time", "value": 0.5}]},
{"configuration": {"TILE": 5}, "invalidity": "constraints"}]})";

class PeerFiles : public FakeGpu {
 protected:
  Json replay(const std::string& text) { return home.json({"replay", home.write("r.json", text)}); }
};

TEST_F(PeerFiles, ACacheGivesItsBestParametersAndIsNotServed) {
  const Json report = replay(whole_cache);
  const Json& result = report.at("results").at(0);
  EXPECT_EQ(result.at("parameters"),
            (Json{{"block_size_x", 64}, {"type", "half"}, {"fast", false}}));
  EXPECT_EQ(result.at("kernel"), "blur");
  EXPECT_EQ(result.at("size"), (Json{640, 480, 1}));
  EXPECT_EQ(result.at("block"), (Json{64, 1, 1}));
  EXPECT_EQ(result.at("time_ns"), 1.5e6);
  EXPECT_TRUE(result.at("default_time_ns").is_null());
  EXPECT_EQ(result.at("evaluations"), 5);
  EXPECT_EQ(report.at("recorded_on"), "A card");
  EXPECT_EQ(status().winners, 0);
  const std::string text = home.gridtune({"replay", "r.json"}).out;
  EXPECT_THAT(text, HasSubstr("block_size_x=64 fast=false type=half"));
  EXPECT_THAT(text, HasSubstr("replayed"));
}

TEST_F(PeerFiles, ACacheOfAnInterruptedRunGivesWhatItHas) {
  for (const char* end : {"", "\r\n", "\n\"g\": {\"block_size_x\": 1, \"ti"}) {
    const JobReport report = replay("\xEF\xBB\xBF" + open_cache + end);
    EXPECT_EQ(report.results.at(0).candidates, 5);
    EXPECT_THAT(report.notes, Contains(HasSubstr("interrupted")));
  }
}

TEST_F(PeerFiles, T4ResultsCountOnlyWhatWasCorrectInWhateverUnit) {
  const Result result = replay(t4).at("results").at(0);
  EXPECT_EQ(result.parameters.at("TILE"), ParameterValue{std::int64_t{2}});
  EXPECT_EQ(result.time_ns, 2e6);
  EXPECT_EQ(result.candidates, 4);
  EXPECT_EQ(result.kernel, "r");
}

TEST_F(PeerFiles, RegretIsAgainstTheBestOfTheWholeFile) {
  home.write("r.json", t4);
  std::set<double> regrets;
  for (int seed = 0; seed < 12; ++seed) {
    const JobReport report =
        home.json({"replay", "r.json", "--evaluations", "2", "--seed", std::to_string(seed)});
    const Result& result = report.results.at(0);
    EXPECT_EQ(result.evaluations, 2);
    EXPECT_DOUBLE_EQ(result.regret.value(), (result.time_ns / 2e6) - 1);
    regrets.insert(result.regret.value());
  }
  EXPECT_GT(regrets.size(), 1);
}

TEST_F(PeerFiles, AFileThatCannotBeSearchedIsRefusedWithTheCause) {
  const auto edited = [](std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
  };
  const std::map<std::string, std::string> files{
      {"damaged", edited(whole_cache, "\"b\":", "\"b\"")},
      {"\"type\"", edited(whole_cache, R"("type": "half", )", "")},
      {"has a time", R"({"tune_params_keys": ["x"], "cache": {}})"},
      {"fortnights", edited(t4, "miliseconds", "fortnights")},
      {"nested", edited(t4, "4", std::string(100, '['))}};
  for (const auto& [cause, text] : files) {
    EXPECT_TRUE(refused(home.gridtune({"replay", home.write("bad.json", text)}), 1, cause));
  }
  EXPECT_TRUE(
      refused(home.gridtune({"replay", home.write("r.json", whole_cache), "x"}), 1, "blur"));
}

}  // namespace
}  // namespace gridtune::test
