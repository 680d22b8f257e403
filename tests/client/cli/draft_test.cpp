// What `gridtune init` makes of a source.
#include "client/cli/init/draft.hpp"

#include "client/cuda/nvcc/nvcc.hpp"
#include "client/formats/manifest/blanks.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune::cli {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Drafts : public Packed {
 protected:
  void SetUp() override {
    if (nvcc_path().empty()) {
      GTEST_SKIP() << "no nvcc";
    }
  }

  void compile(const std::string& code, const std::optional<std::string>& wanted = {},
               const std::string& name = "k.cu") {
    const std::string index =
        name == "k.cu" ? "#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)\n" : "";
    request_ = {folder_.write(name, index + code), folder_ / "k.toml"};
    source_ = compile_source(request_.source, {}, wanted);
  }

  const std::string& drafted(const std::string& kernel) {
    draft_ = draft_manifest(source_, find_kernel(source_.kernels, kernel), request_);
    return draft_.text;
  }

  /// The draft must be one that `tune` accepts.
  const Manifest& accepted(const std::string& kernel) { return packed(drafted(kernel)).manifest(); }

  std::vector<std::string> blanks(const std::string& kernel) {
    std::vector<std::string> keys;
    std::ranges::transform(find_blanks(drafted(kernel), "k.toml"), std::back_inserter(keys),
                           &Blank::key);
    return keys;
  }

  static std::vector<std::string> described(const std::vector<Argument>& arguments) {
    constexpr std::array roles{"in", "out", "inout", "scratch"};
    std::vector<std::string> all;
    all.reserve(arguments.size());
    for (const Argument& each : arguments) {
      all.push_back(fmt::format("{} {} {}", each.type.name, each.role ? roles.at(*each.role) : "=",
                                each.role ? each.length->text() : each.lanes.at(0).text()));
    }
    return all;
  }

  DraftRequest request_;
  CompiledSource source_;
  Draft draft_;
};

TEST_F(Drafts, TakeTypesRolesAndLengthsFromTheCompiledKernel) {
  compile(R"(#include <cuda_fp8.h>
    typedef double real;
    /* __global__ void old(int) {} */
    namespace blas { extern "C" __global__ void __launch_bounds__(256)
    axpy(int step, unsigned int count, real a, real* x, real *__restrict__ y, float2 z[], unsigned char* hits) {
      for (int i = INDEX; i < count; i += gridDim.x * blockDim.x) { y[i] += a * x[i]; z[i] = {1.f * step, 0}; hits[i]++; }
    } }
    __global__ void copy(float* to, const float* from, size_t rows, size_t cols) {
      size_t row = blockIdx.y * blockDim.y + threadIdx.y, col = INDEX;
      if (row < rows && col < cols) to[row * cols + col] = from[row * cols + col];
    }
    __global__ void add(int* y, int value) { y[INDEX] += value; }
    __global__ void timed(long long* times) { times[INDEX] = clock64(); }
    __global__ void waited(long* took, long ticks) {
      const unsigned start = clock();
      long elapsed = 0;
      while (elapsed < ticks) elapsed = (unsigned)clock() - start;
      *took = elapsed;
    }
    void run(long long* times, long* took, float ms) { timed<<<4, 64>>>(times); waited<<<1, 1>>>(took, ms * 1e6f); }
    struct Job { __nv_fp8_e4m3* y; const float* x; int n; };
    __constant__ float gains[4];
    __global__ void pack(Job job) { int i = INDEX; if (i < job.n) job.y[i] = __nv_fp8_e4m3(gains[i % 4] * job.x[2 * i + 2]); })");
  const Manifest& axpy = accepted("axpy");
  EXPECT_THAT(described(axpy.arguments),
              ElementsAre("int32 = 1", "uint32 = count", "double = 0.5", "double in count",
                          "double inout count", "float2 out count", "uint8 inout count"));
  EXPECT_EQ(
      contract_hash(axpy.contract({})),
      contract_hash(complete(contract("").grid_stride().threads(1, 256).index(Index::uint32))));
  EXPECT_TRUE(draft_.is_launch_assumed);
  EXPECT_EQ(accepted("copy").arguments[0].length->text(), "cols * rows");

  const Manifest& add = accepted("add");
  EXPECT_EQ(add.fixed.axes[0].block_divides, 1U);
  EXPECT_THAT(described(add.arguments), ElementsAre("int32 inout n", "int32 = 1"));

  EXPECT_THAT(described(accepted("timed").arguments), ElementsAre("int64 scratch 256"));
  EXPECT_THAT(blanks("waited"), ElementsAre("value of argument \"ticks\""));
  EXPECT_THAT(draft_.text, HasSubstr("role = \"scratch\""));

  const Manifest& pack = accepted("pack");
  EXPECT_THAT(described(pack.arguments.at(0).fields),
              ElementsAre("float8_e4m3 out n", "float in 2 * n + 1", "int32 = n"));
  EXPECT_THAT(described(pack.constants), ElementsAre("float in 4"));
}

TEST_F(Drafts, TakeTheDefaultLaunchAndTemplateValuesFromTheLaunchSite) {
  compile(R"(#include <algorithm>
    __global__ void total(float* sum, const float* x, int n) {
      float s = 0;
      for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) s += x[i];
      atomicAdd(sum, s);
    }
    __global__ void wipe(float* y, int n) { for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = 0; }
    __global__ void row_sum(float* sums, const float* table, int rows, int columns) {
      int row = INDEX / 32;
      if (row >= rows) return;
      float s = 0;
      for (int c = threadIdx.x % 32; c < columns; c += 32) s += table[row * columns + c];
      for (int d = 16; d; d /= 2) s += __shfl_xor_sync(~0u, s, d);
      if (threadIdx.x % 32 == 0) sums[row] = s;
    }
    template <int TILE = 64, bool NEGATE = false> __global__ void flip(float* y, const float* x, int n) {
      extern __shared__ float tile[];
      int i = blockIdx.x * TILE + threadIdx.x;
      if (i < n) tile[threadIdx.x] = x[i];
      __syncthreads();
      if (i < n) y[i] = NEGATE ? -tile[threadIdx.x] : tile[threadIdx.x];
    }
    void run(float* y, const float* x, int n, int columns) {
      total<<<264, 512>>>(y, x, n);
      wipe<<<std::min((n + 63) / 64, 1000), 64>>>(y, n);
      row_sum<<<(n + 3) / 4, 128>>>(y, x, n, columns);
      flip<128, true><<<(n + 127) / 128, 128, 128 * sizeof(float)>>>(y, x, n);
    })");
  EXPECT_THAT(described(accepted("total").arguments),
              ElementsAre("float inout 1", "float in n", "int32 = n"));
  EXPECT_EQ(draft_.launch, (Launch{264, 512}));
  EXPECT_THAT(drafted("wipe"), HasSubstr("default_block = 64\ndefault_cap = 1000\n"));

  const Manifest& rows = accepted("row_sum");
  EXPECT_EQ(rows.fixed.axes[0].mapping, GRIDTUNE_PER_WARP);
  EXPECT_EQ(rows.arguments[1].length->text(), "rows * columns");
  EXPECT_EQ(Dim3{rows.fixed.default_launch.block}, Dim3{128});

  const Manifest& flip = accepted("flip");
  EXPECT_EQ(flip.kernel, "flip<128, true>");
  EXPECT_TRUE(flip.parameters.empty());
  EXPECT_THAT(draft_.text, HasSubstr("block = [128]\nshared_bytes = 512\n"));
  EXPECT_THAT(draft_.why_block_is_fixed, HasSubstr("shared memory"));
}

TEST_F(Drafts, FollowAProgramsDimensionsAndItsTableOfBlocks) {
  compile(R"(#include <cstdlib>
    __global__ void bias(float4* out, const float4* row, float scale, int B, int T, int C) {
      int i = INDEX;
      if (4 * i < B * T * C) out[i].x += scale * row[i % (C / 4)].x;
    }
    __global__ void mean(float* out, const float* x, int C) {
      extern __shared__ float parts[];
      parts[threadIdx.x] = 0;
      for (int c = threadIdx.x; c < C; c += blockDim.x) parts[threadIdx.x] += x[blockIdx.x * C + c];
      __syncthreads();
      for (int t = 1; threadIdx.x == 0 && t < blockDim.x; ++t) parts[0] += parts[t];
      if (threadIdx.x == 0) out[blockIdx.x] = parts[0] / C;
    }
    template <class T> T ceil_div(T a, T b) { return (a + b - 1) / b; }
    void run(int which, float* p, int B, int T, int C, int block) {
      if (which == 2) bias<<<ceil_div(B * T * C, 4 * 128), 128>>>((float4*)p, (float4*)p, 0.25f, B, T, C);
      else mean<<<B * T, block, block * sizeof(float)>>>(p, p, C);
    }
    int main(int count, char** words) {
      int which = 2, B = 8, T = 64, C = 96;
      if (count > 1) which = std::atoi(words[1]);
      float* p;
      cudaMalloc(&p, 1 << 20);
      int blocks[] = {64, 128, 256};
      for (int j = 0; j < 3; ++j) run(which, p, B, T, C, blocks[j]);
    })");
  EXPECT_THAT(
      described(accepted("bias").arguments),
      ElementsAre("float4 inout ceil_div(n, 4)", "float4 in ceil_div(dim_C, 4)", "float = 0.25",
                  "int32 = n // (dim_C * dim_T)", "int32 = dim_T", "int32 = dim_C"));
  EXPECT_EQ(draft_.launch, (Launch{96, 128}));
  EXPECT_EQ(accepted("mean").arguments[1].length->text(), "blocks * dim_C");
  EXPECT_THAT(draft_.text, AllOf(HasSubstr("blocks = [64, 128, 256]"), HasSubstr("dim_C = [96]"),
                                 HasSubstr("shared_bytes = \"128 * block_warps\"")));
}

TEST_F(Drafts, ClaimNoLaunchThatTheProgramDoesNotMake) {
  compile(R"(
    __global__ void loose(float* y, int n) { int i = INDEX; if (i > n) return; y[i] = 1; }
    __global__ void row(float* y, int columns) {
      for (int c = threadIdx.x; c < columns; c += blockDim.x) y[blockIdx.x * columns + c] = 1;
      __syncthreads();
    }
    __global__ void either(float* y) { y[blockIdx.x] = 1; __syncthreads(); }
    __global__ void sweep(float* y, int n) {
      for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = 1;
      __syncthreads();
    }
    void run(float* y, int n, int columns, int elements, int rows) {
      int sms = 0;
      cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
      loose<<<(n + 255) / 256, 256>>>(y, n);
      row<<<elements / columns, min(columns, 128)>>>(y, columns);
      if (rows < 2 * sms) either<<<rows, 512>>>(y); else either<<<rows, 32>>>(y);
      sweep<<<4 * sms, 256>>>(y, n);
    })");
  EXPECT_EQ(accepted("loose").fixed.axes[0].block_divides, 1U);
  EXPECT_EQ(accepted("row").arguments[0].length->text(), "blocks * columns");
  EXPECT_THAT(draft_.text, HasSubstr("at_least = 128"));
  EXPECT_THAT(blanks("either"), ElementsAre("contract.block"));
  EXPECT_THAT(blanks("sweep"), testing::Contains(HasSubstr("items")));
}

TEST_F(Drafts, LeaveBlankWhatTheCodeDoesNotTell) {
  compile(R"(
    __global__ void gather(float* y, const float* x, const int* at, int n) { int i = INDEX; if (i < n) y[i] = x[at[i]]; }
    __global__ void strided(float* y, int n, int stride, bool negate) { int i = INDEX; if (i < n) y[i * stride] = negate ? -1 : 1; }
    __global__ void mirror(float* y, int n) {
      __shared__ float tile[64];
      if (INDEX < n) tile[threadIdx.x] = y[INDEX];
      __syncthreads();
      if (INDEX < n) y[INDEX] = tile[63 - threadIdx.x];
    })");
  EXPECT_THAT(blanks("gather"), ElementsAre("length of argument \"x\"", "fill of argument \"at\""));
  EXPECT_THAT(blanks("strided"),
              ElementsAre("value of argument \"negate\"", "parameters.dim_stride"));
  EXPECT_THAT(blanks("mirror"), testing::Contains("contract.block"));
}

TEST_F(Drafts, KeepIndicesWithinTheProgramsAllocations) {
  compile(R"(
    __global__ void embed(float* out, const float* table, const int* tokens, int n, int width) {
      int i = INDEX;
      if (i < n * width && tokens[i / width] != 999) out[i] = table[tokens[i / width] * width + i % width];
    }
    __global__ void scatter(float* table, const int* at, int n) { if (INDEX < n) table[at[INDEX]] = INDEX; }
    __global__ void from_one(float* out, const float* table, const int* at, int n) { if (INDEX < n) out[INDEX] = table[at[INDEX] - 1]; }
    __global__ void hashed(float* out, const float* table, const int* at, int n) { if (INDEX < n) out[INDEX] = table[at[INDEX] * 7 % n]; }
    __global__ void count(int* bins, const unsigned* data, int n) { if (INDEX < n) atomicAdd(bins + (data[INDEX] & 63), 1); }
    int main() {
      int n = 4096, width = 48, *at;
      float *out, *table;
      cudaMalloc(&out, n * width * sizeof(float));
      cudaMalloc(&table, 1000 * width * sizeof(float));
      cudaMalloc(&at, n * sizeof(int));
      embed<<<n * width / 128, 128>>>(out, table, at, n, width);
      scatter<<<n / 128, 128>>>(table, at, n);
      from_one<<<n / 128, 128>>>(out, table, at, n);
      hashed<<<n / 128, 128>>>(out, table, at, n);
    })");
  EXPECT_EQ(accepted("embed").arguments[1].length->text(), "1000 * dim_width");
  EXPECT_THAT(draft_.text, HasSubstr("range = [0, 1000]"));
  for (const char* kernel : {"scatter", "from_one", "hashed"}) {
    EXPECT_THAT(blanks(kernel), testing::Contains("fill of argument \"at\"")) << kernel;
  }
  EXPECT_THAT(described(accepted("count").arguments),
              ElementsAre("int32 inout 64", "uint32 in n", "int32 = n"));
}

TEST_F(Drafts, FollowAGridThatIsFittedToTheGpu) {
  compile(R"(
    __global__ void sweep(float* y, float* scratch, int n) {
      __shared__ unsigned finished;
      for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] += 1;
      if (threadIdx.x == 0) finished = atomicInc((unsigned*)scratch, gridDim.x);
      __syncthreads();
      if (finished == gridDim.x - 1) scratch[1] = 1;
    }
    void run(float* y) {
      cudaDeviceProp gpu;
      cudaGetDeviceProperties(&gpu, 0);
      float* scratch;
      cudaMalloc(&scratch, 8);
      cudaMemset(scratch, 0, 8);
      sweep<<<4 * gpu.multiProcessorCount, 256>>>(y, scratch, 1500000);
    })");
  request_.gpu = [](int attribute) { return attribute == 16 ? std::optional{1000} : std::nullopt; };
  // The last element is that of a block in the middle of the grid.
  const Manifest& sweep = accepted("sweep");
  EXPECT_EQ(draft_.buffers.at(0).bytes, 6'000'000U);
  EXPECT_EQ(draft_.launch, (Launch{4000, 256}));
  EXPECT_TRUE(sweep.arguments[1].restored);
  EXPECT_THAT(draft_.text, HasSubstr("fill = 0"));
  EXPECT_THAT(draft_.assumptions, ElementsAre(HasSubstr("its GPU")));
}

TEST_F(Drafts, PackTheRowsOfAnArrayWhoseStridesTheCallerChooses) {
  compile(R"(#include <cassert>
    __global__ void copy(float* y, const char* x, long sample_bytes, long channel_bytes, long row_bytes, int columns, int kept) {
      const float* row = (const float*)(x + blockIdx.z * sample_bytes + blockIdx.y * channel_bytes + blockIdx.x * row_bytes);
      y += ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * kept;
      for (int c = threadIdx.x; c < columns; c += blockDim.x) y[c] = row[c];
      __syncthreads();
    }
    void run(float* y, const char* x, const long* strides, int samples, int channels, int rows, int columns, int kept) {
      assert(kept == columns);
      copy<<<dim3(rows, channels, samples), 64>>>(y, x, strides[0], strides[1], strides[2], columns, kept);
    })");
  EXPECT_THAT(
      described(accepted("copy").arguments),
      ElementsAre("float out rows * channels * samples * dim_columns",
                  "float in rows * channels * samples * dim_columns",
                  "int64 = 4 * rows * channels * dim_columns", "int64 = 4 * rows * dim_columns",
                  "int64 = 4 * dim_columns", "int32 = dim_columns", "int32 = dim_columns"));
  EXPECT_THAT(draft_.assumptions, ElementsAre(HasSubstr("contiguous"), HasSubstr("dim_columns")));
}

TEST_F(Drafts, FindWhatOnlyInnerBlocksTouch) {
  compile(R"(
    __global__ void head(float* y, float* z) { y[INDEX] = 1; if (INDEX < 700001) z[INDEX] = 2; }
    __global__ void rotate(float* y, const float* x) { y[INDEX] = x[(INDEX + 500000) % (1 << 20)]; }
    __global__ void middle(float* y, float* z) { y[INDEX] = 1; if (blockIdx.x == gridDim.x / 2) z[threadIdx.x] = 2; }
    __global__ void vast(float* y, const float* x) { y[INDEX] = blockIdx.x == gridDim.x / 2 ? x[threadIdx.x] : 0; }
    void run(float* y, float* z) {
      head<<<4096, 256>>>(y, z);
      rotate<<<4096, 256>>>(y, z);
      middle<<<4096, 256>>>(y, z);
      vast<<<1 << 20, 256>>>(y, z);
    })");
  EXPECT_EQ(accepted("head").arguments[1].length->text(), "700001");
  EXPECT_EQ(accepted("rotate").arguments[1].length->text(), "1048576");
  EXPECT_EQ(accepted("middle").arguments[1].length->text(), "256");
  EXPECT_THAT(blanks("vast"), ElementsAre("length of argument \"x\""));
}

TEST_F(Drafts, GiveNoRangeToIndicesThatMoreThanAnAllocationLimits) {
  compile(R"(
    __global__ void local(float* y, const float* x, const int* at) {
      float own[8];
      for (int k = 0; k < 8; ++k) own[k] = x[k] * INDEX;
      y[INDEX] = x[at[INDEX]] * own[at[INDEX]];
    }
    __global__ void checked(float* y, const float* x, const int* at) { if (at[INDEX] >= 100) __trap(); y[INDEX] = x[at[INDEX]]; }
    __global__ void backward(float* y, const float* x, const int* at, int step) { y[INDEX] = x[99 + at[INDEX] * step]; }
    __global__ void in_place(float* x, const int* at) { x[INDEX] = x[at[INDEX]] + 1; }
    __global__ void exchange(float* x, const int* at) { atomicExch(x + at[INDEX], INDEX); }
    __global__ void pooled(float* y, const float* x, const int* at) { y[INDEX] = x[at[INDEX]]; }
    __global__ void plain(float* y, const float* x, const int* at) { y[INDEX] = x[at[INDEX]]; }
    void run(float* y, int* at) {
      float *x, *GRID;
      cudaMalloc(&x, 8192);
      cudaMalloc(&GRID, 400);
      local<<<4, 256>>>(y, x, at);
      checked<<<4, 256>>>(y, x, at);
      backward<<<4, 256>>>(y, x, at, -1);
      in_place<<<4, 256>>>(x, at);
      exchange<<<4, 256>>>(x, at);
      pooled<<<4, 256>>>(x + 100, x, at);
      plain<<<4, 256>>>(y, GRID, at);
    })");
  for (const char* kernel : {"local", "checked", "backward", "in_place", "exchange", "pooled"}) {
    EXPECT_THAT(blanks(kernel), testing::Contains("fill of argument \"at\"")) << kernel;
  }
  // GCC's names for a variable that ends in D look like those of a struct.
  EXPECT_THAT(drafted("plain"), HasSubstr("range = [0, 100]"));
}

TEST_F(Drafts, StayWithinArraysOfAFixedSizeAndPassAssertions) {
  compile(R"(#include <cassert>
    __constant__ float taps[16];
    __global__ void filter(float* y, const float* x, int count) {
      for (int k = 0; k < count; ++k) y[INDEX] += x[INDEX + k] * taps[k];
    }
    __global__ void mirror(float* y, int count) {
      float own[16];
      for (int k = 0; k < count; ++k) own[k] = y[INDEX * count + k];
      for (int k = 0; k < count; ++k) y[INDEX * count + k] = own[count - 1 - k];
    }
    __global__ void choose(float* y, const int* at) {
      float own[8];
      for (int k = 0; k < 8; ++k) own[k] = k * y[INDEX];
      y[INDEX] = own[at[INDEX]];
    }
    __global__ void look_up(float* y, const float* at) { y[INDEX] = taps[(int)(at[INDEX] * 100)]; }
    __global__ void checked(float* y, const int* at) { assert(at[INDEX] < 4); y[INDEX] = at[INDEX]; }
    void run(float* y, const float* x, int count) {
      filter<<<4, 64>>>(y, x, count);
      mirror<<<4, 64>>>(y, count);
    })");
  EXPECT_THAT(blanks("filter"), ElementsAre("sizes"));
  EXPECT_THAT(blanks("mirror"), ElementsAre("sizes"));
  for (const char* kernel : {"choose", "look_up", "checked"}) {
    EXPECT_THAT(blanks(kernel), ElementsAre("fill of argument \"at\"")) << kernel;
  }
}

TEST_F(Drafts, FitNoFormulaToSharedMemoryThatIsRounded) {
  compile(R"(
    __global__ void stage(float* y, int width) {
      extern __shared__ float row[];
      for (int c = threadIdx.x; c < width; c += blockDim.x) row[c] = y[c];
      __syncthreads();
      y[threadIdx.x] = row[width - 1 - threadIdx.x];
    }
    void launch(float* y, int width) { stage<<<1, 64, (width + 255) / 256 * 2048 + 7168>>>(y, width); }
    void run(float* y) { launch(y, 1600); })");
  EXPECT_THAT(drafted("stage"), HasSubstr("shared_bytes = 21504"));
}

TEST_F(Drafts, ZeroACounterOnlyIfAllOfItIsSurelyZero) {
  compile(R"(
    template <int> __global__ void take(int* left, float* y) { if (atomicAdd(left + 1, -1) > 0) y[INDEX] = 1; }
    struct Job { int* left; };
    __global__ void start(Job job) { job.left[1] = 500; }
    void run(float* y, const int* given, bool is_new) {
      int *part, *managed, *started, *either, *whole;
      cudaMalloc(&part, 8);
      cudaMemcpy(part, given, 8, cudaMemcpyHostToDevice);
      cudaMemset(part, 0, 4);
      take<0><<<4, 256>>>(part, y);
      cudaMallocManaged(&managed, 8);
      cudaMemset(managed, 0, 8);
      cudaDeviceSynchronize();
      managed[1] = 500;
      take<1><<<4, 256>>>(managed, y);
      cudaMalloc(&started, 8);
      cudaMemset(started, 0, 8);
      start<<<1, 1>>>({started});
      take<2><<<4, 256>>>(started, y);
      cudaMalloc(&either, 8);
      if (is_new) cudaMemset(either, 0, 8); else cudaMemcpy(either, given, 8, cudaMemcpyHostToDevice);
      take<3><<<4, 256>>>(either, y);
      cudaMalloc(&whole, 64);
      cudaMemset(whole, 0, 8);
      take<4><<<4, 256>>>(whole, y);
    })");
  for (const char* kernel : {"take<0>", "take<1>", "take<2>", "take<3>"}) {
    EXPECT_THAT(blanks(kernel), ElementsAre("fill of argument \"left\"")) << kernel;
  }
  EXPECT_THAT(drafted("take<4>"), HasSubstr("fill = 0"));
}

TEST_F(Drafts, ChooseNoNumberThatOnlyTheCallerKnows) {
  compile(R"(
    __global__ void fold(float* y, const float* x, int n, int whole) {
      int i = INDEX;
      if (i >= n) return;
      float sum = 0;
      for (int j = i; j < whole; j += n) sum += x[j];
      y[i] = sum;
    }
    __global__ void twice(const float* x, float* y, int width, int stride) {
      for (int c = threadIdx.x; c < width; c += blockDim.x)
        y[blockIdx.x * stride + c] = y[blockIdx.x * stride + width + c] = x[blockIdx.x * stride + c];
    }
    __global__ void spin(long long cycles) { for (long long start = clock64(); clock64() - start < cycles;) {} }
    __global__ void wipe(float* y, int n) { for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = 0; }
    void run(float* y, const float* x, int n, int width, int other) {
      fold<<<(n + 63) / 64, 64>>>(y, x, n, other);
      twice<<<n, 64>>>(x, y, width, other);
      spin<<<1, 1>>>(other);
      int blocks = 0;
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, wipe, 128, 0);
      wipe<<<blocks, 128>>>(y, n);
    })");
  EXPECT_THAT(blanks("fold"), testing::Contains(HasSubstr("whole")));
  EXPECT_THAT(blanks("twice"), testing::Contains(HasSubstr("stride")));
  EXPECT_THAT(blanks("spin"), ElementsAre("value of argument \"cycles\""));
  EXPECT_THAT(blanks("wipe"), ElementsAre("contract.default_grid"));
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 128"));
}

TEST_F(Drafts, AllowNoSizeThatALoopOfTheHostMayRefuse) {
  compile(R"(
    __global__ void unknown(float* y, int n) { if (INDEX < n) y[INDEX] = 1; }
    __global__ void known(float* y, int n) { if (INDEX < n) y[INDEX] = 1; }
    int odd_part(int n) { while (n % 2 == 0) n /= 2; return n; }
    void launch(float* y, int n) { if (odd_part(n) == 1) unknown<<<(n + 63) / 64, 64>>>(y, n); }
    int main() {
      int n = 4096;
      if (odd_part(n) == 1) known<<<(n + 63) / 64, 64>>>(nullptr, n);
    })");
  EXPECT_THAT(blanks("unknown"), ElementsAre("sizes"));
  EXPECT_THAT(drafted("known"), HasSubstr("at_least = 4096, at_most = 4096"));
}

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

TEST_F(Drafts, ReadPtxAndCubins) {
  compile(R"(.version 8.0
    .target sm_90
    .visible .entry _Z5scalePKdPdi(.param .u64 a, .param .u64 b, .param .u32 c) .reqntid 128 { ret; })",
          {}, "k.ptx");
  EXPECT_THAT(described(accepted("scale").arguments),
              ElementsAre("double in 1", "double in 1", "int32 = 1"));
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
