// What a draft takes from the host code's helpers, loops and outside calls.
#include "tests/client/cli/drafts.hpp"

namespace gridtune::cli {
namespace {

TEST_F(Drafts, KeepNoValueThatACallMayHaveOverwritten) {
  compile(R"(
    template <int> __global__ void shift(float* y, int n, int by) { if (INDEX < n) y[INDEX + by] = 1; }
    bool read_number(int* number);
    void run(float* y, int n, int lines, bool has_header) {
      int in_loop = 0, in_branch = 0, untouched = 0;
      for (int line = 0; line < lines; ++line) read_number(&in_loop);
      if (has_header) read_number(&in_branch);
      shift<0><<<(n + 63) / 64, 64>>>(y, n, in_loop);
      shift<1><<<(n + 63) / 64, 64>>>(y, n, in_branch);
      shift<2><<<(n + 63) / 64, 64>>>(y, n, untouched);
    })");
  EXPECT_THAT(blanks("shift<0>"), testing::Contains("value of argument \"by\""));
  EXPECT_THAT(blanks("shift<1>"), Not(testing::IsEmpty()));
  EXPECT_EQ(described(accepted("shift<2>").arguments).at(2), "int32 = 0");
}

TEST_F(Drafts, FollowAStructThatAHelperFills) {
  // The helpers that are given the struct later are too long to be followed.
  compile(R"(#include <cstdio>
    #define TEN(x) x x x x x x x x x x
    #define REPORT TEN(TEN(printf("%d", job->n); puts("");))
    struct Job { int n, blocks; };
    template <int> __global__ void wipe(float* y, int n) { if (INDEX < n) y[INDEX] = 0; }
    void prepare(Job* job) { job->n = 50000; job->blocks = (job->n + 127) / 128; puts("ready"); }
    void grow(Job* job);
    void report(Job* job) { REPORT }
    void report_and_set(Job* job) { REPORT job->n = getchar(); }
    void report_and_pass_on(Job* job) { REPORT grow(job); }
    void run(float* y) {
      Job a, b, c;
      prepare(&a), prepare(&b), prepare(&c);
      report(&a), report_and_set(&b), report_and_pass_on(&c);
      wipe<0><<<a.blocks, 128>>>(y, a.n);
      wipe<1><<<b.blocks, 128>>>(y, b.n);
      wipe<2><<<c.blocks, 128>>>(y, c.n);
    })");
  EXPECT_THAT(drafted("wipe<0>"), HasSubstr(R"(sizes = ["50000"])"));
  EXPECT_EQ(draft_.launch, (Launch{391, 128}));
  for (const char* kernel : {"wipe<1>", "wipe<2>"}) {
    EXPECT_THAT(drafted(kernel), Not(HasSubstr("50000"))) << kernel;
  }
}

TEST_F(Drafts, AllowNoSizeThatAnOutsideFunctionMayRefuse) {
  compile(R"(#include <cstdlib>
    template <int> __global__ void wipe(float* y, int n) { if (INDEX < n) y[INDEX] = 0; }
    bool is_supported(int n);
    void tested(float* y, int n) { if (is_supported(n)) wipe<0><<<(n + 63) / 64, 64>>>(y, n); }
    void allocated(float* y, int n) { if (malloc(4L * n) != nullptr) wipe<1><<<(n + 63) / 64, 64>>>(y, n); })");
  EXPECT_THAT(blanks("wipe<0>"), ElementsAre("sizes"));
  EXPECT_EQ(accepted("wipe<1>").arguments[0].length->text(), "n");
}

TEST_F(Drafts, TakeADimensionFromAQuotientThatTheHostChecks) {
  compile(R"(
    __global__ void heads(float* y, int channels) { y[blockIdx.y * channels + blockIdx.x * 64 + threadIdx.x] = 1; __syncthreads(); }
    void run(float* y, int rows, int channels, int count) {
      if (channels / count == 64) heads<<<dim3(count, rows), channels / count>>>(y, channels);
    })");
  EXPECT_EQ(described(accepted("heads").arguments).at(1), "int32 = 64 * count");
  EXPECT_THAT(draft_.text, HasSubstr("block = [64]"));
}

TEST_F(Drafts, FollowALauncherThatRequiresANullPointer) {
  compile(R"(#include <cstdlib>
    __global__ void scale(float* y, const int* ids, int n, float by) { if (INDEX < n) y[ids ? ids[INDEX] : INDEX] *= by; }
    void run(float* y, const int* ids, int n) {
      if (ids) abort();
      scale<<<(n + 95) / 96, 96>>>(y, ids, n, 3);
    })");
  EXPECT_THAT(described(accepted("scale").arguments),
              ElementsAre("float inout n", "uint64 = 0", "int32 = n", "float = 3"));
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 96"));
}

TEST_F(Drafts, FollowALaunchByTheRuntimesFunctions) {
  compile(R"(
    struct Job { int n; float by; };
    template <int> __global__ void scale(float* y, Job job) { if (INDEX < job.n) y[INDEX] *= job.by; }
    void run(float* y, int n) {
      Job job{n, 3};
      void* arguments[] = {&y, &job};
      cudaLaunchKernel(scale<0>, (n + 95) / 96, 96, arguments);
    }
    void run_together(float* y, const Job& job) {
      void* arguments[] = {&y, (void*)&job};
      if (job.by == 1) cudaLaunchCooperativeKernel((void*)scale<1>, (job.n + 63) / 64, 64, arguments);
    }
    template __global__ void scale<2>(float*, Job);)");
  EXPECT_THAT(described(accepted("scale<0>").arguments.at(1).fields),
              ElementsAre("int32 = n", "float = 3"));
  EXPECT_THAT(draft_.text, HasSubstr("\ndefault_block = 96"));
  EXPECT_THAT(blanks("scale<1>"), ElementsAre("sizes"));
  EXPECT_THAT(draft_.text, AllOf(HasSubstr("\ndefault_block = 64"), HasSubstr("cooperative"),
                                 HasSubstr(R"("float", value = 1 })")));
  drafted("scale<2>");
  EXPECT_TRUE(draft_.is_launch_assumed);
}

}  // namespace
}  // namespace gridtune::cli
