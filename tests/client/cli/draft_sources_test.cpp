// Drafts from templates, PTX, cubins and captures.
#include "tests/client/cli/drafts.hpp"

namespace gridtune::cli {
namespace {

TEST_F(Drafts, InstantiateATemplateByItsDefaultsOrAsTold) {
  const std::string map = R"(
    __device__ float halve(float v) { return v / 2; }
    template <float (*f)(float) DEFAULT>
    __global__ void map(float* y, int n) { int i = INDEX; if (i < n) y[i] = f(y[i]); })";
  compile("#define DEFAULT = halve\n" + map);
  EXPECT_EQ(accepted("map").kernel, "map<halve>");
  compile("#define DEFAULT\n" + map);
  EXPECT_THAT(source_.templates, ElementsAre("map"));
  EXPECT_THAT(refusal(draft_for_template("map", request_).text), HasSubstr("template arguments"));
  compile("#define DEFAULT\n" + map, "map<halve>");
  EXPECT_EQ(accepted(source_.instance).kernel, "map<halve>");
}

TEST_F(Drafts, FindAnInstanceByTheNameThatItsLaunchGivesIt) {
  const std::string fill = R"(
    enum Mode { LOW, HIGH };
    template <Mode mode> static __global__ void fill(float* y, int n) { if (INDEX < n) y[INDEX] = mode; }
    void run(float* y, int n) {
      fill<HIGH><<<(n + 63) / 64, 64>>>(y, n);
      fill<LOW><<<(n + 127) / 128, 128>>>(y, n);
    })";
  compile(fill, "fill<LOW>");
  EXPECT_EQ(accepted(source_.instance).kernel, "fill<(Mode)0>");
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 128"));
  compile("namespace a::b {" + fill + "}", "fill<HIGH>");
  EXPECT_EQ(accepted(source_.instance).kernel, "a::b::fill<(a::b::Mode)1>");
}

TEST_F(Drafts, ReadPtxAndCubins) {
  compile(R"(.version 8.0
    .target sm_90
    .visible .entry _Z5scalePKdPdi(.param .u64 a, .param .u64 b, .param .u32 c) .reqntid 128 {
      .reg .u64 %y;
      ld.param.u64 %y, [b];
      st.global.f64 [%y], 0d0000000000000000;
      ret;
    })",
          {}, "k.ptx");
  EXPECT_THAT(described(accepted("scale").arguments),
              ElementsAre("double in 1", "double out 1", "int32 = 1"));
  EXPECT_THAT(draft_.text, HasSubstr("block = [128]"));

  folder_.write("wipe.cu", "extern \"C\" __global__ void wipe(float* y, int n) { y[n] = 0; }");
  ASSERT_TRUE(run_nvcc({"--cubin", "wipe.cu"}, folder_.path()).succeeded);
  compile(folder_.read("wipe.cubin"), {}, "k.cubin");
  EXPECT_THAT(source_.kernels.at(0).parameter_bytes, ElementsAre(8, 4));
  EXPECT_THAT(blanks("wipe"), testing::Contains("value of argument \"argument_2\""));
}

TEST_F(Drafts, ACaptureGivesTheLaunchTheNumbersAndTheData) {
  compile(
      "__global__ void gather(float* y, const float* x, const int* at, float a, int n) {"
      "  int i = INDEX; if (i < n) y[i] = a * x[at[i]]; }");
  const auto bytes_of = [](const auto& value) {
    return std::string{reinterpret_cast<const char*>(&value), sizeof value};
  };
  const std::string pool =
      bytes_of(std::array<float, 9>{0, 0, 0, 0, 1, 2, 3, 4, 5}) + bytes_of(std::array{4, 0, 2, 9});
  constexpr std::uint64_t start = 1 << 30;
  const Capture capture{.symbol = source_.kernels.at(0).symbol,
                        .launch = {1, 64},
                        .arguments = {bytes_of(start), bytes_of(start + 16), bytes_of(start + 36),
                                      bytes_of(1.5F), bytes_of(3)},
                        .memory = {{.address = start, .before = pool, .after = pool}}};
  request_.capture = &capture;
  drafted("gather");
  for (const DraftFile& file : draft_.files) {
    folder_.write(file.name, std::string{file.bytes});
  }
  const Package& package = packed(draft_.text);
  const std::vector<Argument>& arguments = package.manifest().arguments;
  EXPECT_THAT(described(arguments),
              ElementsAre("float out n", "float in 5", "int32 in n", "float = 1.5", "int32 = n"));
  EXPECT_THAT(values_in<float>(package.data(arguments[1], arguments[1].fill)),
              ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(values_in<int>(package.data(arguments[2], arguments[2].fill)), ElementsAre(4, 0, 2));
  EXPECT_THAT(draft_.text,
              AllOf(HasSubstr("at_least = 3, at_most = 3"), HasSubstr("\ndefault_block = 64"),
                    Not(HasSubstr("[parameters]"))));
}

}  // namespace
}  // namespace gridtune::cli
