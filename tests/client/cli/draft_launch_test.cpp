// A draft's default launch and its sizes.
#include "tests/client/cli/drafts.hpp"

namespace gridtune::cli {
namespace {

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

TEST_F(Drafts, FreeOnlyTheSidesOfABlockThatAreProved) {
  compile(R"(
    __global__ void batch(float* y, int n) { if (INDEX < n) y[blockIdx.y * n + INDEX] = 1; }
    __global__ void tile(float* y, int n) { if (INDEX < n) y[(blockIdx.y * 4 + threadIdx.y) * n + INDEX] = 1; }
    void run(float* y, int n, int rows) {
      batch<<<dim3((n + 63) / 64, rows), 64>>>(y, n);
      tile<<<dim3((n + 63) / 64, rows), dim3(64, 4)>>>(y, n);
    })");
  const Contract batch = accepted("batch").contract({});
  EXPECT_EQ(batch.axes[0].mapping, GRIDTUNE_PER_THREAD);
  EXPECT_EQ(batch.axes[1].mapping, GRIDTUNE_PER_BLOCK);
  EXPECT_EQ(batch.block_sides[0].max, max_block_threads);
  EXPECT_EQ(batch.block_sides[1].max, 1U);
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 64"));
  EXPECT_EQ(accepted("tile").arguments[0].length->text(), "4 * n * rows");
  EXPECT_THAT(draft_.text, HasSubstr("block_y = [4, 4]\ndefault_block = [64, 4]"));
}

TEST_F(Drafts, ChooseASizeThatFillsWholeBlocks) {
  compile(R"(
    __global__ void down(float* y, int n) { y[(blockIdx.z * gridDim.y + blockIdx.y) * n + INDEX] = 1; __syncthreads(); }
    __global__ void up(float* y, int n) { y[(blockIdx.z * gridDim.y + blockIdx.y) * n + INDEX] = 1; }
    void run(float* y, int n, int rows, int planes) {
      down<<<dim3(n / 256, rows, planes), 256>>>(y, n);
      up<<<dim3((n + 255) / 256, rows, planes), 256>>>(y, n);
    })");
  for (const char* kernel : {"down", "up"}) {
    EXPECT_EQ(accepted(kernel).arguments[0].length->text(), "n * rows * planes") << kernel;
  }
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

TEST_F(Drafts, TakeTheSizeFromTheGuardIfTheCallerPassesTheGrid) {
  compile(R"(
    __global__ void once(float* y, int n) { if (INDEX < n) y[INDEX] = 1; }
    __global__ void looped(float* y, int n) { for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = 1; }
    void run(float* y, int n, int blocks) {
      once<<<blocks, 128>>>(y, n);
      looped<<<blocks, 128>>>(y, n);
    })");
  EXPECT_THAT(described(accepted("once").arguments), ElementsAre("float out n", "int32 = n"));
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 128"));
  EXPECT_THAT(blanks("looped"), ElementsAre("contract.default_grid"));
}

TEST_F(Drafts, OfferNoSizeAtWhichAnAssertionFails) {
  compile(R"(#include <cassert>
    template <int> __global__ void checked(float* y, int n) { assert(INDEX < n); y[INDEX] = 1; }
    void run(float* y) {
      checked<0><<<4, 64>>>(y, 250);
      checked<1><<<4, 64>>>(y, 256);
    })");
  EXPECT_THAT(blanks("checked<0>"), ElementsAre("sizes"));
  EXPECT_THAT(blanks("checked<1>"), testing::IsEmpty());
}

TEST_F(Drafts, DropNoBlockThatWorksPastTheSize) {
  compile(R"(
    __global__ void starts(int* y, int n) { int i = INDEX; if (i <= n) y[i] = 3 * i; }
    template <int> __global__ void padded(int* y, int n) { int i = INDEX; if (i < n + 3) y[i] = i; }
    __global__ void unlaunched(int* y, int n) { int i = INDEX; if (i <= n) y[i] = i; }
    __global__ void area(int* y, int w, int h) { int i = INDEX; if (i <= w * h) y[i] = i; }
    __global__ void waits(int* y, int n) { int i = INDEX; if (i <= n) y[i] = i; __syncthreads(); }
    void launch(int* y, int n) { padded<1><<<(n + 3 + 127) / 128, 128>>>(y, n); }
    void run(int* y, int n, int h) {
      starts<<<(n + 1 + 255) / 256, 256>>>(y, n);
      padded<0><<<(n + 3 + 127) / 128, 128>>>(y, n);
      launch(y, 4096);
      area<<<n * h / 256 + 1, 256>>>(y, n, h);
    })");
  for (const char* kernel : {"unlaunched", "starts"}) {
    EXPECT_THAT(described(accepted(kernel).arguments),
                ElementsAre("int32 out n_plus_1", "int32 = n_plus_1 - 1"));
    EXPECT_THAT(draft_.text, Not(HasSubstr("block_divides")));
  }
  EXPECT_THAT(described(accepted("padded<0>").arguments),
              ElementsAre("int32 out n_plus_3", "int32 = n_plus_3 - 3"));
  EXPECT_THAT(drafted("padded<1>"), HasSubstr(R"(sizes = ["4099"])"));
  EXPECT_EQ(draft_.launch, (Launch{33, 128}));
  for (const char* kernel : {"area", "waits"}) {
    EXPECT_THAT(blanks(kernel), testing::IsSupersetOf({HasSubstr("items"), HasSubstr("length")}))
        << draft_.text;
    EXPECT_FALSE(draft_.launch);
  }
}

TEST_F(Drafts, OfferNoSizeForAKernelWhoseOnlyOutputIsAVariable) {
  compile(R"(
    __device__ float results[256];
    __global__ void twice(const float* x) { results[INDEX] = 2 * x[INDEX]; }
    void run(const float* x) { twice<<<4, 64>>>(x); })");
  EXPECT_THAT(blanks("twice"), ElementsAre("sizes"));
  EXPECT_THAT(draft_.text, HasSubstr("writes through none of its arguments"));
}

}  // namespace
}  // namespace gridtune::cli
