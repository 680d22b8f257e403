// What verification lets pass and what it does not, on kernels of the kinds that people write.
#include <gmock/gmock.h>

#include <map>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// A kernel `k(x, w, y, n)` with a thread for each of `n` outputs, whose `x` has 4096 more.
struct Kernel {
  std::string name;
  std::string body;
  std::string input = "float";
  std::string output = "float";
  std::string x = "range = [-1, 1]";
  std::string w = "range = [-1, 1]";
  std::string y = "role = 'out'";
  std::string declarations;
  std::string keys;
};

void PrintTo(const Kernel& kernel, std::ostream* out) { *out << kernel.name; }

class GpuTolerance : public NeedsGpu {
 protected:
  /// The body may use `sum(terms, term)`, which MODE 1 adds up backwards.
  Finished tune(const Kernel& kernel, const std::string& parameters = "") {
    const auto in_source = [](const std::string& type) {
      const std::map<std::string, std::string> others{
          {"bfloat16", "__nv_bfloat16"}, {"half", "__half"}, {"int8", "signed char"}};
      return others.contains(type) ? others.at(type) : type;
    };
    home_.write("k.cu", fmt::format(R"(
      #include <cuda_bf16.h>
      #include <cuda_fp16.h>
      #ifndef MODE
      #define MODE 0
      #endif
      using In = {};
      using Out = {};
      {}
      template <class Term> __device__ auto sum(int terms, Term term) {{
        decltype(term(0)) total = 0;
        for (int t = 0; t < terms; ++t) total += term(MODE == 1 ? terms - 1 - t : t);
        return total;
      }}
      __global__ void k(const In* x, const In* w, Out* y, int n) {{
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        {}
      }})",
                                    in_source(kernel.input), in_source(kernel.output),
                                    kernel.declarations, kernel.body));
    home_.write("k.toml", fmt::format(R"(
      source = "k.cu"
      kernel = "k"
      sizes = [262144]
      arguments = [
        {{ name = "x", type = "{0}", role = "in", length = "n + 4096", {2} }},
        {{ name = "w", type = "{0}", role = "in", length = "n + 4096", {3} }},
        {{ name = "y", type = "{1}", length = "n", {4} }},
        {{ name = "n", type = "int32", value = "n" }}]
      contract = {{ block = [256] }}
      {5}
      {6})",
                                      kernel.input, kernel.output, kernel.x, kernel.w, kernel.y,
                                      kernel.keys, parameters));
    return home_.gridtune({"tune", "k.toml"});
  }

  Home home_;
};

/// In each, MODE 0 is the reference, MODE 1 rounds in another way, and MODE 2 is wrong.
std::vector<Kernel> kernels_with_a_right_and_a_wrong_variant() {
  const std::string taps = "sum(MODE == 2 ? 119 : 120, [&](int t) { return w[t] * x[i + t]; })";
  const std::string taps_as_floats =
      "sum(MODE == 2 ? 1023 : 1024, [&](int t) { return float(w[t]) * float(x[i + t]); })";
  return {
      {"masked_outputs", "y[i] = i < 120 ? -1e30f : " + taps + ";"},
      {.name = "mask_added_from_an_input",
       .body = "y[i] = w[i + 120] + " + taps + ";",
       .w = "fill = '-1e30 if i >= 120 and i % 2 else sin(i)'"},
      {.name = "inputs_tested_for_a_sentinel",
       .body = "y[i] = sum(MODE == 2 ? 119 : 120, [&](int t) {"
               "  return x[i + t] == -1e30f ? 0 : w[t] * x[i + t]; });",
       .x = "fill = '-1e30 if i % 50 == 0 else 2 + sin(i)'",
       .w = "range = [0, 1]"},
      {.name = "most_inputs_are_a_sentinel",
       .body = "y[i] = sum(120, [&](int t) { return x[i + t] == -9999 ? 0 : x[i + t] * w[t]; }) *"
               "  (MODE == 2 ? 1.01f : 1);",
       .x = "fill = '-9999 if i % 3 else sin(i)'"},
      {.name = "a_function_that_cancels_inside",
       .body = "const float v = 3 * " + taps + "; y[i] = 0.5f * v * (1 + tanhf(v));"},
      {.name = "bytes_that_cancel",
       .body = "y[i] = sum(MODE == 2 ? 255 : 256, [&](int t) { return 0.01f * x[i + t] * w[t]; });",
       .input = "int8",
       .x = "range = [-128, 128]",
       .w = "range = [-128, 128]"},
      {.name = "a_steep_function_of_bfloat16",
       .body = "y[i] = (MODE == 1 ? __expf(x[i]) : expf(x[i])) * (MODE == 2 ? 1.03f : 1);",
       .input = "bfloat16",
       .output = "bfloat16",
       .x = "range = [10, 20]"},
      {"only_the_small_outputs_are_wrong",
       "y[i] = (i % 2 ? 1e12f : 1e-12f) * sum(MODE == 2 && i % 2 == 0 ? 119 : 120,"
       "  [&](int t) { return w[t] * x[i + t]; });"},
      {"long_sums_of_either_sign",
       "y[i] = sum(MODE == 2 ? 4095 : 4096, [&](int t) { return w[t] * x[i + t]; });"},
      {.name = "every_sum_cancels",
       .body = "y[i] = sum(128, [&](int t) { return t % 2 ? -x[i + t] : x[i + t]; }) +"
               "  (MODE == 2 ? 0.5f : 0);",
       .x = "range = [1000, 1001]"},
      {.name = "a_wrong_step_in_the_laplacian_of_smooth_data",
       .body = "y[i] = sum(3, [&](int t) { return t == 1 ? -2 * x[i + t] : x[i + t]; }) *"
               "  (MODE == 2 ? 3.2e5f : 6.4e5f);",
       .x = "fill = '2 + sin(i / 2000)'"},
      {.name = "a_wrong_divisor_in_the_variance_of_offset_data",
       .body = "const float mean = sum(1024, [&](int t) { return x[i + t]; }) / 1024;"
               "const float squares ="
               "  sum(1024, [&](int t) { return (x[i + t] - mean) * (x[i + t] - mean); });"
               "y[i] = (x[i] - mean) * rsqrtf(squares / (MODE == 2 ? 1023 : 1024));",
       .x = "range = [1000, 1001]"},
      {.name = "whole_numbers_that_cancel",
       .body = "y[i] = sum(MODE == 2 ? 69 : 70, [&](int t) { return 0.1f * x[i + t]; });",
       .x = "fill = 'i % 7 - 3'"},
      {.name = "doubles",
       .body = "y[i] = " + taps + "* (MODE == 2 ? 1 + 1e-8 : 1);",
       .input = "double",
       .output = "double"},
      {.name = "bfloat16_element_wise",
       .body = "y[i] = MODE == 1 ? __hadd_rn(__hmul_rn(x[i], w[i]), x[i + 1]) : Out("
               "  (float(x[i]) * float(w[i]) + float(x[i + 1])) * (MODE == 2 ? 1.015f : 1));",
       .input = "bfloat16",
       .output = "bfloat16"},
      {.name = "half_element_wise",
       .body = "y[i] = MODE == 1 ? __hadd_rn(__hmul_rn(x[i], w[i]), x[i + 1]) : Out("
               "  (float(x[i]) * float(w[i]) + float(x[i + 1])) * (MODE == 2 ? 1.004f : 1));",
       .input = "half",
       .output = "half"},
      {.name = "bfloat16_sums",
       .body = "y[i] = " + taps_as_floats + ";",
       .input = "bfloat16",
       .output = "bfloat16"},
      {.name = "bfloat16_partial_sums",
       .body = "y[i] = sum(MODE == 2 ? 15 : 16, [&](int part) {"
               "  const float partial = sum(64, [&](int t) {"
               "    return float(w[64 * part + t]) * float(x[i + 64 * part + t]); });"
               "  return MODE == 1 ? float(Out(partial)) : partial; });",
       .input = "bfloat16",
       .output = "bfloat16"},
      {.name = "float_sums_of_halves",
       .body = "y[i] = sum(1024, [&](int t) { return float(w[t]) * float(x[i + t]); }) +"
               "  (MODE == 2 ? 0.01f : 0);",
       .input = "half"},
      {.name = "an_update_below_the_usual_tolerance",
       .body = "if (MODE != 2 || i % 2) y[i] = MODE == 1 ? y[i] + 2e-5f * x[i] + 2e-5f * x[i]"
               "  : y[i] + 4e-5f * x[i];",
       .y = "role = 'inout', range = [1, 2]"},
  };
}

class GpuVariantTolerance : public GpuTolerance, public testing::WithParamInterface<Kernel> {};

TEST_P(GpuVariantTolerance, OtherRoundingPassesAndAMistakeDoesNot) {
  const Finished finished = tune(GetParam(), "parameters = { MODE = [0, 1, 2] }");
  ASSERT_EQ(finished.status, 0) << finished;
  const auto shown = home_.json({"show", "k"}).get<Shown>();
  ASSERT_EQ(shown.measurements.size(), 3U);
  for (const Measurement& variant : shown.measurements) {
    const bool is_wrong = variant.parameters.at("MODE") == ParameterValue{2};
    EXPECT_EQ(variant.outcome, is_wrong ? Outcome::wrong : Outcome::ok)
        << dump(variant.parameters) << variant.detail;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, GpuVariantTolerance,
                         testing::ValuesIn(kernels_with_a_right_and_a_wrong_variant()));

TEST_F(GpuTolerance, AtomicSumsThatCancelPassAndARaceDoesNot) {
  Kernel kernel{.body = "atomicAdd(&y[0], i % 2 ? -x[i] : x[i]);",
                .x = "range = [1000, 1001]",
                .y = "role = 'inout', fill = 0"};
  const Finished atomic = tune(kernel);
  EXPECT_EQ(atomic.status, 0) << atomic;
  kernel.body = "static_cast<volatile float*>(y)[i % 1000] += x[i];";
  const Finished racy = tune(kernel);
  EXPECT_THAT(racy.err, HasSubstr("from run to run")) << racy;
}

TEST_F(GpuTolerance, AnExpectedValueThatCancelsIsMetAndAWrongOneIsNot) {
  Kernel kernel{.body = "y[i] = 0.1f * x[i] - 3;",
                .x = "fill = 'i % 100'",
                .y = "role = 'out', expect = '0.1 * (i % 100) - 3'"};
  const Finished met = tune(kernel);
  EXPECT_EQ(met.status, 0) << met;
  kernel.y = "role = 'out', expect = '0.1 * (i % 100) - 3 + (1e-3 if i % 100 == 30 else 0)'";
  EXPECT_THAT(tune(kernel).err, HasSubstr("\"y\"[30]"));
}

TEST_F(GpuTolerance, AnOutputThatProvesNothingIsNotServedAndTheCauseIsNamed) {
  const std::string sum = "sum(8, [&](int t) { return taps[t] * x[i + t]; })";
  Kernel kernel{.declarations = "__constant__ float taps[8];"};
  for (const std::string& body :
       {"y[i] = " + sum + ";", "y[i] = i < 8 ? -1e30f : 0.5f + " + sum + ";",
        std::string{"y[i] = taps[i % 8] * i;"}}) {
    kernel.body = body;
    const Finished finished = tune(kernel);
    EXPECT_EQ(finished.status, 1) << body;
    EXPECT_THAT(finished.err, HasSubstr("reads __constant__ \"taps\"")) << body;
    EXPECT_EQ(home_.json({"status"}).at("winners"), 0);
  }
  kernel.keys = "constants = [{ name = 'taps', type = 'float', length = 8 }]";
  kernel.body = "y[i] = " + sum + ";";
  EXPECT_EQ(tune(kernel).status, 0);

  const Finished scaled = tune({.body = "y[i] = x[i] * w[i];", .w = "fill = 0"});
  EXPECT_THAT(scaled.err, AllOf(HasSubstr("only zeros"), Not(HasSubstr("__constant__"))));
  const Finished biased =
      tune({.body = "y[i] = i < 8 ? -1e30f : 0.5f + x[i] * w[i];", .w = "fill = 0"});
  EXPECT_THAT(biased.err, HasSubstr("the same values for any input"));
}

TEST_F(GpuTolerance, OutputsThatAreRightlyUniformAreServed) {
  for (const Kernel& kernel :
       {Kernel{.body = "y[i] = 0 * x[i];", .y = "role = 'out', expect = 0"},
        Kernel{.body = "y[i] = x[i] + w[i];", .x = "fill = 1", .w = "fill = 2"},
        Kernel{.body = "y[i] = x[0];"}}) {
    const Finished finished = tune(kernel);
    EXPECT_EQ(finished.status, 0) << kernel.body << finished;
  }
  home_.write("clear.cu", R"(__global__ void clear(float* y, int n) {
    if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] = 0; })");
  home_.write("clear.toml", R"(
    source = "clear.cu"
    kernel = "clear"
    sizes = [100000]
    arguments = [{ type = "float", role = "out", length = "n" }, { type = "int", value = "n" }])");
  EXPECT_EQ(home_.json({"tune", "clear.toml"}).at("results").size(), 1U);
}

TEST_F(GpuTolerance, ATighterToleranceEndsAVariantThatPassedTheLooserOne) {
  Kernel kernel{.body = "if (MODE == 0) __nanosleep(20000); y[i] = x[i] * (MODE ? 1.01f : 1);",
                .keys = "tolerance = { relative = 0.1 }"};
  ASSERT_EQ(tune(kernel, "parameters = { MODE = [0, 1] }").status, 0);
  const auto served = [this] { return home_.gridtune({"query", "k", "--size", "262144"}).out; };
  EXPECT_THAT(served(), HasSubstr("MODE=1"));

  std::string manifest = read_file(home_.folder() / "k.toml");
  home_.write("k.toml", manifest.replace(manifest.find("0.1 }"), 3, "1e-3"));
  const Finished checked = home_.gridtune({"check", "k"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out, HasSubstr("suspended the winner"));
  EXPECT_THAT(served(), Not(HasSubstr("MODE=1")));
}

}  // namespace
}  // namespace gridtune::test
