// A kernel that reads a variable which nothing has set gets no winner, whatever its output is.
#include <gmock/gmock.h>

#include "client/compiler/compiler.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class GpuEvidence : public NeedsGpu {
 protected:
  void write_kernel(const std::string& declarations, const std::string& body) {
    home_.write("k.cu", fmt::format(R"({}
      extern "C" __global__ void k(const float* x, float* y, float* z) {{
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        z[i] = 0;
        {}
      }})",
                                    declarations, body));
  }

  std::string write_manifest(const std::string& source, const std::string& keys = "",
                             const std::string& output_keys = "") {
    return home_.write("k.toml", fmt::format(R"(
      source = "{0}"
      kernel = "k"
      sizes = [4096]
      axes = [{{ name = "n", multiple_of = 1024 }}]
      arguments = [
        {{ name = "x", type = "float", role = "in", length = "n" }},
        {{ name = "y", type = "float", role = "out", length = "n" {2} }},
        {{ name = "z", type = "float", role = "out", length = "n" {2} }}]
      contract = {{ block = [256] }}
      {1})",
                                             source, keys, output_keys));
  }

  /// The error, which is empty if it was tuned.
  std::string tune(const std::string& target) {
    const Finished finished = home_.gridtune({"tune", target});
    return finished.status == 0 ? "" : finished.err + ".";
  }

  std::string refusal(const std::string& declarations, const std::string& body,
                      const std::string& keys = "") {
    write_kernel(declarations, body);
    return tune(write_manifest("k.cu", keys));
  }

  Home home_;
};

TEST_F(GpuEvidence, AnUnsetVariableIsNamedAlthoughTheOutputIsPlausible) {
  const std::string body = "y[i] = x[i] + c[i % 8];";
  EXPECT_THAT(refusal("__constant__ float c[8];", body),
              AllOf(HasSubstr("reads __constant__ \"c\""), HasSubstr("`constants`")));
  EXPECT_THAT(refusal("__device__ float c[8];", body), HasSubstr("reads __device__ \"c\""));
  // A host's header takes it to nvcc.
  EXPECT_THAT(refusal("#include <stdio.h>\n__constant__ float c[8];", body),
              HasSubstr("reads __constant__ \"c\""));
  EXPECT_EQ(home_.json({"status"}).at("winners"), 0);
}

TEST_F(GpuEvidence, EachVariableMustBeSetAndZerosWillDo) {
  const std::string data = "__constant__ float c[8]; namespace inner { __constant__ float d; }";
  const std::string body = "y[i] = x[i] + c[i % 8] + inner::d;";
  const std::string keys = "constants = [{ name = 'c', type = 'float', length = 8 }";
  EXPECT_THAT(refusal(data, body, keys + "]"),
              AllOf(HasSubstr("\"inner::d\""), Not(HasSubstr("\"c\""))));
  EXPECT_EQ(refusal(data, body, keys + ", { name = 'd', type = 'float', length = 1, fill = 0 }]"),
            "");
}

TEST_F(GpuEvidence, InitialisedUnrelatedAndUpdatedVariablesAreNotBlamed) {
  EXPECT_EQ(refusal(R"(
      __constant__ float given[2] = {1, 2};
      __constant__ float others[2];
      __device__ unsigned calls;
      __global__ void other(float* y) { y[0] = others[threadIdx.x]; })",
                    "y[i] = x[i] * given[i % 2] + (atomicAdd(&calls, 0) == 1);"),
            "");
}

TEST_F(GpuEvidence, ExpectedValuesNeedNoVariable) {
  write_kernel("__constant__ float c;", "y[i] = x[i] * c;");
  EXPECT_EQ(tune(write_manifest("k.cu", "", ", expect = 0")), "");
}

TEST_F(GpuEvidence, WithoutPtxABlankOutputIsBlamedOnConstantsThatAreStillZeros) {
  const auto as_cubin = [this](const std::string& declaration) {
    write_kernel(declaration, "y[i] = x[i] + c[i % 2];");
    const std::string package = pack(write_manifest("k.cu"), read_file);
    home_.write("k.cubin", compile(Package{package}, {},
                                   list_gpus().gpus.front().model.architecture(), CubinCache{""})
                               .cubin);
    return tune(write_manifest("k.cubin"));
  };
  EXPECT_THAT(as_cubin("__constant__ float c[2];"),
              AllOf(HasSubstr("only zeros to \"z\""), HasSubstr("__constant__ \"c\"")));
  EXPECT_EQ(as_cubin("__constant__ float c[2] = {1, 2};"), "");
}

TEST_F(GpuEvidence, APluginsKernelsAndFinishingStepsAreJudgedEachByItsOwnCode) {
  home_.json({"plugin", "add", built("tests/plugins/unset_variables.so")});
  EXPECT_THAT(tune("unset"), AllOf(HasSubstr("reads __constant__"), HasSubstr("offset\"")));
  EXPECT_THAT(tune("unset_in_finish"), HasSubstr("reads __device__ \"table\""));
  for (const char* kernel : {"unrelated", "set_to_zero", "set_by_cuda"}) {
    EXPECT_EQ(tune(kernel), "") << kernel;
  }
}

}  // namespace
}  // namespace gridtune::test
