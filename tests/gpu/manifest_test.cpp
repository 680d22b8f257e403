// From a source and a manifest to a served cubin, with the real compilers and GPU.
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <gridtune/served_kernel.hpp>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

constexpr const char* scale_source = R"(
__global__ void scale(const float* x, float* y, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i];
})";

class GpuManifest : public NeedsGpu {
 protected:
  JobReport tune(Words arguments) const {
    arguments.insert(arguments.begin(), {"tune", "--json"});
    const Finished finished = home_.gridtune(arguments);
    EXPECT_EQ(finished.status, 0) << finished;
    return Json::parse(finished.out);
  }

  [[nodiscard]] std::size_t compiled() const {
    return std::distance(std::filesystem::directory_iterator{home_.folder() / "cubins"}, {});
  }

  Home home_;
};

TEST_F(GpuManifest, InitAndTuneAreAllThatAnElementWiseKernelTakes) {
  home_.write("scale.cu", scale_source);
  home_.write("whole.cu", std::string{"#include <cstdio>\n"} + scale_source +
                              "\nint main() { std::puts(\"\"); }");
  for (const char* source : {"scale.cu", "whole.cu"}) {
    home_.json({"init", source});
    const JobReport report = tune({source, "--size", "100000"});
    ASSERT_EQ(report.results.size(), 1U);
    EXPECT_GT(report.results[0].evaluations, 1U);
    home_.json({"plugin", "remove", std::filesystem::path{source}.stem()});
  }
  EXPECT_EQ(compiled(), 2U);
}

TEST_F(GpuManifest, EveryKindOfArgumentArrivesAsItWasDeclared) {
  home_.write("mix.cu", R"(
    #include <cuda_fp16.h>
    __constant__ int steps[2];
    struct Pair { char tag; const double* values; float2 shift; };
    template <class T> __global__ void mix(Pair pair, const __half* ones, const short* raw, T* y, T* spare, unsigned n) {
      extern __shared__ T own[];
      for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        own[threadIdx.x] = pair.values[i] + __half2float(ones[i]) + raw[i % 2] + steps[1] + pair.tag + pair.shift.y;
        y[i] = own[threadIdx.x];
      }
      spare[blockIdx.x] = 0;
    })");
  home_.write("raw.bin", std::string{"\x01\x00\x00\x01", 4});
  const std::string manifest = R"toml(
    source = "mix.cu"
    kernel = "mix<double>"
    sizes = [5000]
    constants = [{ name = "steps", type = "int", length = 2, fill = "10 * i" }]
    arguments = [
      { fields = [
        { type = "char", value = 3 },
        { type = "double", role = "in", length = "n", fill = "i / 2" },
        { type = "float2", value = [0, 0.25] }] },
      { type = "half", role = "in", length = "n", fill = 1 },
      { type = "short", role = "in", file = "raw.bin" },
      { name = "y", type = "double", role = "out", length = "n", expect = "i / 2 + [1, 256][i % 2] + SUM" },
      { type = "double", role = "scratch", length = "grid_blocks" },
      { type = "unsigned", value = "n" }]
    contract = { grid_stride = true, shared_bytes = "8 * block_threads", max_blocks = 64 })toml";
  const auto with_sum = [&manifest](const char* sum) {
    return std::string{manifest}.replace(manifest.find("SUM"), 3, sum);
  };
  EXPECT_EQ(tune({home_.write("mix.toml", with_sum("14.25"))}).results.size(), 1U);

  const Finished wrong = home_.gridtune({"tune", home_.write("mix.toml", with_sum("14"))});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, HasSubstr("gave 15.25 for \"y\"[0], not 15"));
}

TEST_F(GpuManifest, AFillOf64BitsArrivesWhole) {
  home_.write("copy.cu", R"(__global__ void copy(const long long* x, long long* y, int n) {
    if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] = x[i]; })");
  home_.write("copy.toml", R"(
    source = "copy.cu"
    kernel = "copy"
    sizes = [5000]
    arguments = [
      { type = "int64", role = "in", length = "n", fill = 9223372036854775807 },
      { type = "int64", role = "out", length = "n", expect = 9223372036854775807 },
      { type = "int", value = "n" }])");
  EXPECT_EQ(tune({"copy.toml"}).results.size(), 1U);
}

TEST_F(GpuManifest, EightBitFloatsAreFilledWithinTheirRangeAndComparedExactly) {
  home_.write("twice.cu", R"(#include <cuda_fp8.h>
    __global__ void twice(const __nv_fp8_e4m3* x, const __nv_fp8_e5m2* three, const bool* flag,
                          __nv_fp8_e5m2* y, __nv_fp8_e4m3* copy, int n) {
      if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) {
        const bool valid = float(x[i]) >= -1.2f && float(x[i]) < 0.3f && ((const char*)flag)[i] < 2;
        y[i] = __nv_fp8_e5m2(valid ? 2 * float(three[i]) : 0.f);
        copy[i] = x[i];
      }
    })");
  const auto expecting = [this](int value) {
    return home_.write("twice.toml", fmt::format(R"(
      source = "twice.cu"
      kernel = "twice"
      sizes = [5000]
      arguments = [
        {{ type = "float8_e4m3", role = "in", length = "n", range = [-1.2, 0.3] }},
        {{ type = "float8_e5m2", role = "in", length = "n", fill = 3 }},
        {{ type = "bool", role = "in", length = "n" }},
        {{ name = "y", type = "float8_e5m2", role = "out", length = "n", expect = {} }},
        {{ type = "float8_e4m3", role = "out", length = "n" }},
        {{ type = "int", value = "n" }}])",
                                                 value));
  };
  EXPECT_EQ(tune({expecting(6)}).results.size(), 1U);
  EXPECT_THAT(home_.gridtune({"tune", expecting(7)}).err, HasSubstr("gave 6 for \"y\"[0], not 7"));
}

TEST_F(GpuManifest, TheBytesOfALaunchFollowFromTheRoles) {
  home_.write("add.cu",
              R"(__global__ void add(const float* x, double* y, short* z, int* spare, int n) {
    if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) { y[i] += x[i]; z[i] = i; } })");
  home_.write("add.toml", R"(
    source = "add.cu"
    kernel = "add"
    sizes = [4096, "2^25"]
    arguments = [
      { type = "float", role = "in", length = "n" },
      { type = "double", role = "inout", length = "n" },
      { type = "short", role = "out", length = "n" },
      { type = "int", role = "scratch", length = "n" },
      { type = "int", value = "n" }])");
  const std::vector<Result> results = tune({"add.toml"}).results;
  ASSERT_EQ(results.size(), 2U);
  for (const Result& result : results) {
    EXPECT_EQ(result.moved_bytes, (4 + 16 + 2) * result.size.x);
    EXPECT_EQ(result.fits_in_l2, result.size.x == 4096);
    EXPECT_GT(result.peak_gb_per_s, 0);
  }
}

class GpuVariants : public GpuManifest {
 protected:
  void set_up_with_gpu() override {
    home_.write("sum.cu", R"(
      __constant__ float offset;
      __global__ void shift(const float* x, float* y, int n) {
        static_assert(MODE != 1, "mode 1 is unfinished");
        const int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
        for (int i = first; i < min(first + ITEMS, n); ++i) {
          float value = x[i];
          if (MODE == 0) __nanosleep(20000);
          if (MODE == 3) __trap();
          if (MODE != 2 || i % 1000 != 999) y[i] = value + offset;
        }
      })");
    home_.write("shift.toml", R"toml(
      source = "sum.cu"
      kernel = "shift"
      axes = [{ name = "n", items = "ITEMS" }]
      sizes = { from = 100000, to = 200000 }
      constants = [{ name = "offset", type = "float", length = 1, fill = 5 }]
      arguments = [
        { name = "x", type = "float", role = "in", length = "n" },
        { name = "y", type = "float", role = "out", length = "n" },
        { name = "n", type = "int32", value = "n" }]
      parameters = { MODE = [0, 1, 2, 3, 4], ITEMS = [1, 2], THREADS = [64, 256] }
      restrictions = ["MODE != 3 or (ITEMS == 1 and THREADS == 64)"]
      contract = { block = "THREADS" })toml");
  }
};

TEST_F(GpuVariants, OnlyARightVariantWinsAndItsCubinRunsInAGraph) {
  const JobReport report = tune({"shift.toml"});
  ASSERT_EQ(report.results.size(), 2U);
  for (const Result& result : report.results) {
    EXPECT_EQ(result.parameters.at("MODE"), ParameterValue{4});
  }
  EXPECT_THAT(report.notes,
              AllOf(Contains(HasSubstr("mode 1 is unfinished")),
                    Contains(HasSubstr("\"y\"[999] unwritten")), Contains(HasSubstr("MODE=3"))));
  EXPECT_EQ(compiled(), 7U) << "THREADS is geometry alone";
  home_.json({"stop"});
  std::filesystem::remove_all(home_.folder() / "cubins");

  const std::string table = home_.folder() / "table";
  const ServedKernel shift{"shift", {.table = table.c_str()}};
  const float offset = 7;
  shift.set_variable("offset", &offset, sizeof offset);
  for (const auto& [n, mode] : {std::pair{150'001, 4}, {999, 0}}) {
    std::vector<float> values(n, 1);
    float* memory = nullptr;
    ASSERT_EQ(cudaMalloc(reinterpret_cast<void**>(&memory), n * sizeof(float)), cudaSuccess);
    cudaMemcpy(memory, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    EXPECT_EQ(shift.launch(n, cudaStreamPerThread, memory, memory, n).integer("MODE"), mode);
    ASSERT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, nullptr);
    cudaMemcpy(values.data(), memory, n * sizeof(float), cudaMemcpyDeviceToHost);
    EXPECT_EQ(std::ranges::count(values, 8), n);
  }
}

TEST_F(GpuVariants, CheckNamesAVariantThatIsWrong) {
  const Finished finished = home_.gridtune({"check", "shift.toml", "--size", "100000"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, testing::ContainsRegex("MODE=[23]"));
}

TEST_F(GpuManifest, TheBundledProductRunsFromItsServedCubin) {
  const Finished before = home_.start("bin/gridtune-example-matmul", {}).wait();
  EXPECT_THAT(before.err, HasSubstr("no code is served for it"));

  const JobReport report = tune({"matmul", "--size", "512x512x512", "--evaluations", "20"});
  ASSERT_EQ(report.results.size(), 1U);
  EXPECT_EQ(report.results[0].evaluations, 20U);
  for (const auto& [side, origin] :
       {std::pair{"512", "tuned"}, {"555", "nearest"}, {"99", "default"}}) {
    const Finished after = home_.start("bin/gridtune-example-matmul", {side}).wait();
    EXPECT_EQ(after.status, 0) << after;
    EXPECT_THAT(after.out, testing::StartsWith(origin));
  }
}

}  // namespace
}  // namespace gridtune::test
