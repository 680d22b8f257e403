// What `gridtune init` makes of a source.
#include "client/cli/init/manifest_draft.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Drafts : public Packed {
 protected:
  const Manifest& drafted(const std::string& source) {
    return packed(cli::draft_manifest(cuda_signatures(source).at(0), "k.cu")).manifest();
  }

  static std::vector<std::string> arguments_of(const Manifest& manifest) {
    constexpr std::array roles{"in", "out", "inout"};
    std::vector<std::string> all;
    all.reserve(manifest.arguments.size());
    for (const Argument& each : manifest.arguments) {
      all.push_back(each.type.name + " " +
                    (each.role ? roles.at(*each.role) : each.lanes.at(0).text()));
    }
    return all;
  }
};

TEST_F(Drafts, FindRolesTheSizeAndAGridStrideLoop) {
  const Manifest& manifest = drafted(R"(
    typedef double real;
    /* __global__ void old(int) {} */
    namespace blas { extern "C" __global__ void __launch_bounds__(256)
    axpy(int step, unsigned int count, real a, real* x, real *__restrict__ y, float2 z[], unsigned char* hits) {
      const int first = blockIdx.x * blockDim.x + threadIdx.x;
      for (int i = first; i < count; i += gridDim.x * blockDim.x) { y[i] += a * x[i]; z[i].x = step; hits[i]++; }
    } })");
  EXPECT_EQ(manifest.kernel, "blas::axpy");
  EXPECT_THAT(arguments_of(manifest),
              ElementsAre("int32 1", "uint32 count", "double 0.5", "double in", "double inout",
                          "float2 out", "uint8 inout"));
  EXPECT_EQ(contract_hash(manifest.contract({})),
            contract_hash(complete(contract("").grid_stride().index(Index::uint32))));
}

TEST_F(Drafts, FollowEachAxisToItsGuard) {
  const Manifest& manifest = drafted(R"(
    template <typename T, bool FLIP> __global__ void copy(T* to, const T* from, size_t rows, size_t cols) {
      size_t row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
      if (row >= rows || col >= cols) return;
      to[row * cols + col] = from[row * cols + col];
    })");
  EXPECT_EQ(manifest.kernel, "copy<float, FLIP>");
  EXPECT_EQ(manifest.arguments[0].length->text(), "cols * rows");
}

TEST_F(Drafts, AKernelWithNoSizeHasNoGuard) {
  const Manifest& manifest = drafted(
      "__global__ void add(int* y, int value) { y[blockIdx.x * blockDim.x + threadIdx.x] += value; "
      "}");
  EXPECT_EQ(manifest.fixed.axes[0].block_divides, 1U);
  EXPECT_THAT(arguments_of(manifest), ElementsAre("int32 inout", "int32 1"));
}

TEST_F(Drafts, PtxTellsSizesAndAMangledNameTypes) {
  const std::vector<Signature> kernels = ptx_signatures(R"(
    .visible .entry _Z5scalePKdPdi(.param .u64 a, .param .u64 b, .param .u32 c) .maxntid 256, 1, 1 { ret; }
    .entry other_1f(.param .u64 .ptr .align 1 p, .param .align 8 .b8 s[24]) { ret; })");
  EXPECT_THAT(
      arguments_of(packed(cli::draft_manifest(find_kernel(kernels, "scale"), "k.cu")).manifest()),
      ElementsAre("double in", "double inout", "int32 n"));
  EXPECT_EQ(find_kernel(kernels, "other_*").parameters.at(1).bytes, 24U);
  EXPECT_THAT(error_of([&] { find_kernel(kernels, "shift"); }),
              HasSubstr("has scale(double const*, double*, int), other_1f"));
}

}  // namespace
}  // namespace gridtune
