// Manifests with parameters, from the command line to the client, on the fake worker.
#include "client/cuda/nvcc/nvcc.hpp"
#include "client/formats/capture/capture.hpp"
#include "client/model/text.hpp"
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class Variants : public FakeGpu {
 protected:
  Variants() { home.write("k.cu", "__global__ void k(float* y, int n) { KIND(COST); }"); }

  std::string manifest(const std::string& parameters,
                       const std::string& sizes = "{ from = 4096, to = 8192 }") {
    return home.write("k.toml", fmt::format(R"(
      source = "k.cu"
      kernel = "k"
      sizes = {}
      arguments = [{{ type = "float", role = "out", length = "n" }}, {{ type = "int", value = "n" }}]
      contract = {{ block = "THREADS" }}
      [parameters]
      THREADS = [256, 128]
      {})",
                                            sizes, parameters));
  }

  JobReport tune(const std::string& parameters, Words more = {}) {
    more.insert(more.begin(), {"tune", manifest(parameters)});
    return home.json(more);
  }

  [[nodiscard]] ServedKernel served_kernel() const { return served_from(home.folder() / "table"); }
};

TEST_F(Variants, TheFastestRightOneIsServedAndTheDefaultElsewhere) {
  const JobReport report = tune("COST = [4, 1, 2]\nKIND = ['right', 'broken', 'crash', 'wrong']");
  ASSERT_EQ(report.results.size(), 2U);
  for (const Result& result : report.results) {
    EXPECT_EQ(to_text(result.parameters), "COST=1 KIND=right THREADS=128");
    EXPECT_NEAR(speed_up(result).value(), 4.5, 0.05);  // The fake adds 0.5 for 256 threads.
  }
  EXPECT_THAT(report.notes,
              AllOf(Contains(HasSubstr("meant not to")), Contains(HasSubstr("illegal address")),
                    Contains(HasSubstr("gave 2 for"))));
  EXPECT_EQ(std::ranges::count(read_file(home.folder() / "compiled"), '\n'), 12)
      << "once each, whatever THREADS is";

  const ServedKernel kernel = served_kernel();
  const VariantAnswer inside = kernel.query(5000);
  EXPECT_EQ(to_text(inside), "<<<40, 128>>>");
  EXPECT_EQ(inside.integer("COST"), 1);
  EXPECT_EQ(inside.parameter("KIND"), "right");
  EXPECT_EQ(to_text(kernel.query(9000)), "<<<36, 256>>>");
  EXPECT_EQ(kernel.query(9000).integer("COST"), 4);
  EXPECT_EQ(home.json({"query", "k", "--size", "5000", "--device", "Fake GPU"})
                .at("parameters")
                .at("THREADS"),
            128);
  EXPECT_THAT(home.gridtune({"show", "k"}).out,
              AllOf(HasSubstr("winner"), HasSubstr("did not compile")));
}

TEST_F(Variants, AClientWithItsOwnKernelNeverGetsAnotherVariantsLaunch) {
  tune("COST = [4, 1]");
  const FakeKernel own{"k", complete(Contract{}.blocks({256}).default_block(256))};
  EXPECT_EQ(served(own, 4096).origin, Origin::default_launch);
  EXPECT_THAT(open(own, fake_device().model, (home.folder() / "table").c_str()).explain(),
              HasSubstr("opened by name"));
}

TEST_F(Variants, ArgumentsOfAnotherTypeAreRefused) {
  tune("");
  float* pointer = nullptr;
  const auto refusal = [this](auto... arguments) -> std::string {
    try {
      served_kernel().launch(0, nullptr, arguments...);
    } catch (const Exception& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(refusal(pointer, 1), "");
  EXPECT_EQ(refusal(pointer), "k takes 2 arguments");
  EXPECT_EQ(refusal(pointer, 1L), "k: argument 2 must be int32, but it is the int64 1");
  EXPECT_EQ(refusal(pointer, 1.F), "k: argument 2 must be int32, but it holds float");
  EXPECT_EQ(refusal(1L, 1), "k: argument 1 must be float*, but it is the int64 1");
}

TEST_F(Variants, OneThatFailsAtASmallerSizeLosesWhatItHadWon) {
  const JobReport report = home.json(
      {"tune", manifest("COST = [1, 0.5]\nKIND = ['right', 'wrong_when_small']", "[4096, 65536]")});
  ASSERT_EQ(report.results.size(), 2U);
  for (const Result& result : report.results) {
    EXPECT_EQ(result.parameters.at("KIND"), ParameterValue{"right"});
  }
}

TEST_F(Variants, ALargeSpaceIsSearchedWithinItsBudgetAndTiesChangeNothing) {
  const std::string space = "COST = [2, 1]\nKIND = 'range(500)'";
  const Result first = tune(space, {"--size", "4096", "--evaluations", "20"}).results.at(0);
  EXPECT_EQ(first.evaluations, 20U);
  EXPECT_EQ(first.candidates, 2000U);
  const Result second =
      tune(space, {"--size", "4096", "--evaluations", "20", "--seed", "5"}).results.at(0);
  EXPECT_EQ(second.parameters, first.parameters);
  EXPECT_EQ(second.decision, Decision::kept_incumbent);
}

TEST_F(Variants, AWrongDefaultServesNothing) {
  EXPECT_TRUE(refused(home.gridtune({"tune", manifest("KIND = ['wrong', 'right']")}), 1,
                      "the default variant (KIND=wrong THREADS=256) itself fails"));
  EXPECT_THROW(static_cast<void>(served_kernel()), Exception);
}

TEST_F(Variants, ARunningProgramKeepsToTheVersionThatItOpened) {
  tune("COST = [4, 1]");
  const ServedKernel before = served_kernel();
  home.write("k.cu", "__global__ void k(float* y, int n) { something_else(COST); }");
  tune("COST = [4, 1]");
  before.freeze(false);
  EXPECT_EQ(before.query(4096).integer("COST"), 4);
  EXPECT_THAT(before.explain(), HasSubstr("changed since it was opened"));
  EXPECT_EQ(served_kernel().query(4096).integer("COST"), 1);
}

TEST_F(Variants, WinnersTravelWithTheirCubins) {
  tune("COST = [4, 1]");
  home.json({"export", "-o", "all.json"});
  home.json({"export", "--table", "-o", "frozen"});
  const Home other;
  other.json({"import", home.folder() / "all.json"});
  EXPECT_EQ(read_file(other.folder() / "table"), read_file(home.folder() / "frozen"));
  EXPECT_THAT(read_file(other.folder() / "table"),
              AllOf(HasSubstr("cubin of #define COST 1"), HasSubstr("cubin of #define COST 4")));

  std::string text = read_file(home.folder() / "all.json");
  text[text.find("637562696e")] = '7';
  EXPECT_TRUE(refused(other.gridtune({"import", other.write("changed.json", text)}), 1,
                      "a cubin does not match its hash"));
}

TEST_F(Variants, T4ResultsReplayAndWisdomHasEachWinner) {
  tune("COST = [4, 1]\nKIND = ['right', 'broken']");
  home.json({"export", "--t4", "-o", "k.t4.json", "--size", "8192"});
  const Json results = Json::parse(read_file(home.folder() / "k.t4.json")).at("results");
  EXPECT_EQ(
      std::ranges::count(results, "compile", [](const Json& row) { return row.at("invalidity"); }),
      4);
  const JobReport replayed = home.json({"replay", "k.t4.json"});
  EXPECT_EQ(to_text(replayed.results.at(0).parameters), "COST=1 KIND=right THREADS=128");

  home.json({"export", "--wisdom", "-o", "wisdom"});
  EXPECT_THAT(
      read_file(home.folder() / "wisdom/k.wisdom"),
      AllOf(
          testing::StartsWith(
              R"({"key":"k","objective":"time","tunable_parameters":["COST","KIND","THREADS"],"version":"1.0"})"),
          HasSubstr(
              R"({"config":[1,"right",128],"environment":{"compute_capability":"90","device_name":"Fake GPU"},"problem_size":[4096],)")));
}

TEST_F(Variants, ManifestsOfOneNameFromSeveralFoldersAreTunedSideBySide) {
  const auto in_folder = [this](const std::string& folder, const std::string& kernel) {
    std::filesystem::create_directory(home.folder() / folder);
    return home.write(
        folder + "/k.toml",
        fmt::format("source = '../k.cu'\nkernel = 'k'\nname = '{}'\nsizes = [1]\narguments = []",
                    kernel));
  };
  tune("COST = [4, 1]");
  for (int time = 0; time < 2; ++time) {
    const Json report = home.json({"tune", in_folder("a", "first"), in_folder("b", "second")});
    EXPECT_EQ(report.at("results").size(), 2U);
    EXPECT_EQ(home.json({"plugin", "list"}).at("plugins").size(), 3U);
  }
  EXPECT_EQ(served_kernel().query(4096).origin, Origin::tuned);
  EXPECT_EQ(home.json({"plugin", "remove", "k-3"}).at("kernels").at(0), "second");
  EXPECT_TRUE(refused(home.gridtune({"tune", "a/k.toml", in_folder("b", "first")}), 1,
                      "each has the kernel \"first\""));
}

TEST_F(Variants, AManifestThatReplacesOneFromAnotherFolderNamesBothPaths) {
  const auto in_folder = [this](const std::string& folder) {
    std::filesystem::create_directory(home.folder() / folder);
    return home.write(folder + "/k.toml",
                      "source = '../k.cu'\nkernel = 'k'\nsizes = [1]\narguments = []");
  };
  const std::string a = in_folder("a");
  const std::string b = in_folder("b");
  home.json({"tune", a});
  EXPECT_THAT(home.gridtune({"tune", a}).out, testing::Not(HasSubstr("replaces")));
  EXPECT_THAT(home.gridtune({"tune", b}).out, HasSubstr(b + " replaces " + a));
  EXPECT_THAT(home.gridtune({"plugin", "add", a, b}).out,
              testing::AllOf(HasSubstr(a + " replaces " + b), HasSubstr(b + " replaces " + a)));
}

TEST_F(Variants, InitWritesAManifestThatTunesAndOverwritesNothing) {
  EXPECT_TRUE(refused(home.gridtune({"tune", "k.cu"}), 1, "`gridtune init k.cu` writes one"));
  if (nvcc_path().empty()) {
    GTEST_SKIP() << "no nvcc";
  }
  home.write("k.cu", R"(__global__ void k(float* y, int n) {
    if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] = 0;
  })");
  const Json written = home.json({"init", "k.cu"});
  EXPECT_EQ(written.at("bytes"), std::filesystem::file_size(written.at("path").get<std::string>()));
  EXPECT_EQ(written.at("buffers").at(0).at("bytes"), 4 << 24);
  EXPECT_TRUE(written.at("blanks").empty());
  EXPECT_TRUE(refused(home.gridtune({"init", "k.cu"}), 1, "k.toml exists already"));
  EXPECT_EQ(home.json({"tune", "k.cu", "--size", "4096"}).at("results").at(0).at("block").at(0),
            128);
  EXPECT_EQ(served_kernel().query(4096).origin, Origin::tuned);
}

TEST_F(Variants, InitKeepsACapturesDataPrivate) {
  if (nvcc_path().empty()) {
    GTEST_SKIP() << "no nvcc";
  }
  home.write("k.cu", "__global__ void k(int* y) { ++y[blockIdx.x * blockDim.x + threadIdx.x]; }");
  const std::string data(1024, '\1');
  std::string archive;
  write_capture({.symbol = "_Z1kPi",
                 .launch = {4, 64},
                 .arguments = {std::string{"\0\0\0\x40\0\0\0\0", 8}},
                 .memory = {{.address = 1 << 30, .before = data, .after = data}}},
                [&archive](std::string_view part) { archive += part; });
  const Json written = home.json({"init", "k.cu", "--capture", home.write("k.capture", archive)});
  EXPECT_EQ(written.at("default_launch").at("grid").at(0), 4);
  const auto file =
      std::filesystem::path{written.at("path").get<std::string>()}.replace_filename("k.1-y.raw");
  EXPECT_EQ(std::filesystem::file_size(file), data.size());
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
  home.json({"plugin", "add", "k.toml"});
  EXPECT_TRUE(
      refused(home.gridtune({"init", "k.cu", "k.toml", "-o", "other.toml"}), 1, "is no capture"));
}

}  // namespace
}  // namespace gridtune::test
