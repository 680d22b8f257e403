// The range of a buffer of indices in a draft.
#include "tests/client/cli/drafts.hpp"

namespace gridtune::cli {
namespace {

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

TEST_F(Drafts, KeepIndicesWithinTheRowsThatTheyChooseFrom) {
  compile(R"(
    __global__ void pick(float* y, const float* x, const int* at, int points, int picks) {
      if (INDEX < picks) y[blockIdx.y * picks + INDEX] = x[blockIdx.y * points + at[INDEX]];
    }
    __global__ void shifted(float* y, const float* x, const int* at, int points, int picks) {
      if (INDEX < picks) y[blockIdx.y * picks + INDEX] = x[blockIdx.y * points + at[INDEX] + INDEX];
    }
    void run(float* y, const float* x, const int* at, int rows, int points, int picks) {
      pick<<<dim3((picks + 63) / 64, rows), 64>>>(y, x, at, points, picks);
      shifted<<<dim3((picks + 63) / 64, rows), 64>>>(y, x, at, points, picks);
    })");
  EXPECT_EQ(accepted("pick").arguments[1].length->text(), "rows * points");
  EXPECT_THAT(draft_.text, HasSubstr(R"(range = [0, "points"])"));
  EXPECT_THAT(blanks("shifted"), testing::Contains("fill of argument \"at\""));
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

TEST_F(Drafts, KeepIndicesOutOfARowsPadding) {
  compile(R"(
    __global__ void loss(float* y, const float* scores, const int* labels, int classes, int pitch) {
      float sum = 0;
      for (int c = 0; c < classes; ++c) sum += scores[INDEX * pitch + c];
      y[INDEX] = scores[INDEX * pitch + labels[INDEX]] / sum;
    }
    void run(float* y, const int* labels) {
      float* scores;
      cudaMalloc(&scores, 256 * 128 * sizeof(float));
      loss<<<4, 64>>>(y, scores, labels, 121, 128);
    })");
  EXPECT_THAT(blanks("loss"), testing::IsEmpty());
  EXPECT_THAT(draft_.text, testing::ContainsRegex(R"(range = \[0, (121|"dim_classes")\])"));
}

TEST_F(Drafts, GiveOneRangeToIndicesOfRowsAndOfASingleRow) {
  compile(R"(
    __global__ void loss(float* y, const float* scores, const float* weights, const int* labels, int n, int classes) {
      if (INDEX < n) y[INDEX] = scores[INDEX * classes + labels[INDEX]] * weights[labels[INDEX]];
    }
    void run(float* y, const float* x, const int* labels, int n, int classes) {
      loss<<<(n + 63) / 64, 64>>>(y, x, x, labels, n, classes);
    })");
  EXPECT_EQ(accepted("loss").arguments[2].length->text(), "classes");
  EXPECT_THAT(draft_.text, HasSubstr(R"(range = [0, "classes"])"));
}

}  // namespace
}  // namespace gridtune::cli
