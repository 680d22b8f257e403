// The lengths of a draft's buffers and of its shared memory.
#include "tests/client/cli/drafts.hpp"

namespace gridtune::cli {
namespace {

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

TEST_F(Drafts, KeepTheRowsOfAFlatIndexWhole) {
  compile(R"(
    __global__ void gate(float* y, const float* x, long count, long width, long stride) {
      long i = INDEX;
      if (i < count) y[i] = x[i / width * stride + i % width];
    }
    __global__ void pair(float* y, const float* x, const float* g, long count, long width, long a, long b) {
      long i = INDEX, at = i / width * a + i % width;
      if (i < count) y[i] = x[at] * g[a == b ? at : i / width * b + i % width];
    }
    __global__ void split(float* y, const float* x, int rows, int heads, int width) {
      int i = INDEX;
      if (i < rows * heads * width) y[(i / width % heads * rows + i / width / heads) * width + i % width] = x[i];
    }
    void run(float* y, const float* x, long count, long width, long stride, int rows, int channels, int heads) {
      gate<<<(count + 255) / 256, 256>>>(y, x, count, width, stride);
      pair<<<(count + 255) / 256, 256>>>(y, x, x, count, width, stride, rows);
      split<<<(rows * channels + 255) / 256, 256>>>(y, x, rows, heads, channels / heads);
    })");
  EXPECT_THAT(
      described(accepted("gate").arguments),
      ElementsAre("float out n", "float in n", "int64 = n", "int64 = width", "int64 = width"));
  EXPECT_THAT(draft_.text, HasSubstr(R"({ name = "n", multiple_of = 128 })"));
  EXPECT_EQ(accepted("pair").arguments[2].length->text(), "n");
  EXPECT_THAT(described(accepted("split").arguments),
              ElementsAre("float out n", "float in n", "int32 = n // (heads * width)",
                          "int32 = heads", "int32 = width"));
}

TEST_F(Drafts, PackAStrideBetweenElementsOnlyBesideOneBetweenRows) {
  compile(R"(
    __global__ void scale(float* y, const float* factors, int columns, int row_stride, int factor_stride) {
      for (int c = threadIdx.x; c < columns; c += blockDim.x) y[blockIdx.x * row_stride + c] *= factors[c * factor_stride];
    }
    void run(float* y, const float* x, int rows, int columns, int a, int b) { scale<<<rows, 64>>>(y, x, columns, a, b); })");
  EXPECT_THAT(described(accepted("scale").arguments),
              ElementsAre("float inout rows * columns", "float in columns", "int32 = columns",
                          "int32 = columns", "int32 = 1"));
}

TEST_F(Drafts, ChooseNoWidthThatMustFitWithinAnother) {
  compile(R"(
    __global__ void crop(float* y, const float* x, int width, int whole) {
      for (int c = threadIdx.x; c < width; c += blockDim.x) y[blockIdx.x * width + c] = x[blockIdx.x * whole + c];
      if (threadIdx.x == 0 && whole > width) y[blockIdx.x * width] = 0;
    }
    void run(float* y, const float* x, int rows, int width, int whole) { crop<<<rows, 64>>>(y, x, width, whole); })");
  EXPECT_THAT(blanks("crop"), ElementsAre("parameters.dim_whole"));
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

}  // namespace
}  // namespace gridtune::cli
