// The types, roles and values of a draft's arguments, and its blanks.
#include "tests/client/cli/drafts.hpp"

namespace gridtune::cli {
namespace {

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

TEST_F(Drafts, GuessNoValueThatSetsTheWork) {
  compile(R"(
    __global__ void negate(float* begin, float* end) { float* p = begin + INDEX; if (p < end) *p = -*p; }
    __global__ void decay(float* y, int n, float dt) {
      int i = INDEX;
      if (i < n) { float v = y[i]; for (float t = 0; t < 1; t += dt) v -= dt * v * v; y[i] = v; }
    }
    namespace settings { __constant__ int passes = 1; __constant__ int few = 3; }
    __device__ float iterated(float v, int count) { for (int k = 0; k < count; ++k) v = v * v + .1f; return v; }
    __global__ void set(float* y, int n) { int i = INDEX; if (i < n) y[i] = iterated(y[i], settings::passes); }
    __global__ void kept(float* y, int n) { int i = INDEX; if (i < n) y[i] = iterated(y[i], settings::few); }
    void run(float* y, int n, float dt, int passes) {
      cudaMemcpyToSymbol(settings::passes, &passes, 4);
      negate<<<(n + 255) / 256, 256>>>(y, y + n);
      decay<<<(n + 255) / 256, 256>>>(y, n, dt);
      set<<<(n + 255) / 256, 256>>>(y, n);
      kept<<<(n + 255) / 256, 256>>>(y, n);
    })");
  EXPECT_THAT(blanks("negate"), testing::Contains("value of argument \"end\""));
  EXPECT_THAT(blanks("decay"), ElementsAre("value of argument \"dt\""));
  EXPECT_THAT(blanks("set"), ElementsAre(AllOf(HasSubstr("fill"), HasSubstr("passes"))));
  EXPECT_TRUE(accepted("kept").constants.empty());
}

TEST_F(Drafts, FollowARealNumberOfTheSizeAndSayThatAnArrayIsPassedTwice) {
  compile(R"(
    __global__ void scale(float* y, const float* x, int n, float a, float b) { int i = INDEX; if (i < n) y[i] = a * x[i] + b; }
    void run(float* y, int n) { scale<<<(n + 255) / 256, 256>>>(y, y, n, 1.0f / n, sqrtf(n * 0.5f + 1)); })");
  EXPECT_THAT(described(accepted("scale").arguments),
              ElementsAre("float out n", "float in n", "int32 = n", "float = 1 / n",
                          "float = sqrt((n * 0.5) + 1)"));
  EXPECT_THAT(draft_.assumptions, ElementsAre(HasSubstr("one array as y and x")));
}

TEST_F(Drafts, TakeAnAngleAndASeedForData) {
  compile(R"(
    __global__ void wave(float* y, int n, float time) { int i = INDEX; if (i < n) y[i] = sinf(i + time); }
    __global__ void drop(float* y, int n, unsigned seed) {
      int i = INDEX;
      unsigned bits = i + seed;
      bits = (bits ^ bits >> 16) * 0x85ebca6bu;
      if (i < n) y[i] = bits % 100 < 10 ? 0 : 1;
    })");
  EXPECT_THAT(described(accepted("wave").arguments),
              ElementsAre("float out n", "int32 = n", "float = 0.5"));
  EXPECT_THAT(described(accepted("drop").arguments),
              ElementsAre("float out n", "int32 = n", "uint32 = 1"));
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
  EXPECT_THAT(blanks("spin"), ElementsAre("sizes", "value of argument \"cycles\""));
  EXPECT_THAT(blanks("wipe"), ElementsAre("contract.default_grid"));
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 128"));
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

TEST_F(Drafts, ChooseNoNumberThatTheHostCodeRefuses) {
  compile(R"(
    template <class T> __global__ void divide(float* y, T by) { y[INDEX] /= by; }
    void by_long(float* y, long count) { if (count > 1000) divide<<<4, 64>>>(y, count); }
    void by_int(float* y, int count) { if (count > 0) divide<<<4, 64>>>(y, count); }
    void by_double(float* y, double scale) { if (scale > 1) divide<<<4, 64>>>(y, scale); }
    void by_float(float* y, float scale) { if (scale > 0) divide<<<4, 64>>>(y, scale); })");
  for (const char* kernel : {"divide<long>", "divide<double>"}) {
    EXPECT_THAT(blanks(kernel), ElementsAre("value of argument \"by\"")) << kernel;
  }
  EXPECT_EQ(described(accepted("divide<int>").arguments).at(1), "int32 = 1");
  EXPECT_EQ(described(accepted("divide<float>").arguments).at(1), "float = 0.5");
}

TEST_F(Drafts, GiveNoNumberThatItsTypeCannotHold) {
  compile(R"(
    template <class T, int> __global__ void wipe(float* y, T n) { if (INDEX < n) y[INDEX] = 0; }
    void run(float* y, int n) {
      wipe<char, 0><<<n / 1024, 1024>>>(y, n);
      wipe<char, 1><<<(n + 7) / 8, 8>>>(y, n);
      int many = 100000, some = 40000;
      wipe<short, 0><<<(many + 63) / 64, 64>>>(y, many);
      wipe<unsigned short, 0><<<(some + 63) / 64, 64>>>(y, some);
    })");
  for (const char* kernel : {"wipe<char, 0>", "wipe<short, 0>"}) {
    EXPECT_THAT(blanks(kernel), testing::Contains("value of argument \"n\"")) << draft_.text;
  }
  EXPECT_THAT(blanks("wipe<char, 1>"), testing::IsEmpty()) << draft_.text;
  EXPECT_THAT(draft_.text, HasSubstr("at_most = 64"));
  EXPECT_THAT(drafted("wipe<unsigned short, 0>"), HasSubstr(R"(sizes = ["40000"])"));
}

TEST_F(Drafts, FillNoBufferAtRandomThatMayEndTheWholeKernel) {
  compile(R"(
    __global__ void skip(float* y, volatile int* flag) { if (*flag) return; y[INDEX] = 1; }
    __global__ void counted(float* y, const int* count) { if (INDEX < count[1]) y[INDEX] = 1; }
    __global__ void masked(float* y, const int* mask) { if (mask[INDEX]) y[INDEX] = 1; }
    __global__ void clip(float* y, const float* limit) { if (y[INDEX] > *limit) y[INDEX] = 0; }
    void run(float* y, int* flag) {
      skip<<<4, 64>>>(y, flag);
      counted<<<4, 64>>>(y, flag);
      masked<<<4, 64>>>(y, flag);
      clip<<<4, 64>>>(y, y + 256);
    })");
  EXPECT_THAT(blanks("skip"), ElementsAre("fill of argument \"flag\""));
  EXPECT_THAT(blanks("counted"), ElementsAre("fill of argument \"count\""));
  EXPECT_THAT(blanks("masked"), testing::IsEmpty());
  EXPECT_THAT(blanks("clip"), testing::IsEmpty());
}

}  // namespace
}  // namespace gridtune::cli
