// ptxas checks what the emulator does not, such as the types of registers.
#include <gtest/gtest.h>

#include <fstream>

#include "client/ptx/rewrite/rewriter.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "tests/client/ptx/rewrite/comparison.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test::rewrites {
namespace {

class Assembler : public testing::TestWithParam<int> {};

// Each kernel is assembled with one of its rewrites, which differs among the architectures.
TEST_P(Assembler, AcceptsRewrittenKernels) {
  if (GetParam() >= 100 && !HAS_SM_100) {
    GTEST_SKIP() << "this needs CUDA 12.8";
  }
  const ScratchDirectory folder{std::filesystem::temp_directory_path(), "gridtune-rewrites"};
  const ptx::Module& module = compiled_kernels(75);
  auto turn = static_cast<std::size_t>(GetParam());
  for (const KernelCase& each : kernel_cases()) {
    const ptx::Function& kernel = *module.function(each.name);
    const RewriteOffer offer = ptx::offer_rewrites(module, kernel);
    std::vector<Rewrite> offered = forced_rewrites(each.problems.front());
    std::erase_if(offered, [&](const Rewrite& one) { return !obstacle_to(one, offer).empty(); });
    if (offered.empty()) {
      continue;
    }
    const Rewrite& rewrite = offered[turn++ % offered.size()];
    std::ofstream{folder.path() + "/kernel.ptx"} << ptx::rewritten_ptx(module, kernel, rewrite);
    const Words command{PTXAS, fmt::format("-arch=sm_{}", GetParam()), "kernel.ptx", "-o",
                        "kernel.cubin"};
    const Finished finished = Process{command, {}, folder.path()}.wait();
    EXPECT_EQ(finished.status, 0) << each.name << " with " << described(rewrite) << ": "
                                  << finished.err;
  }
}

INSTANTIATE_TEST_SUITE_P(TuringHopperBlackwell, Assembler, testing::Values(75, 90, 100),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace gridtune::test::rewrites
