// A rewrite leaves the assembler no choice of rounding. tests/gpu compares the results.
#include <gmock/gmock.h>

#include <fstream>

#include "client/compiler/rewritable_kernel.hpp"
#include "client/model/error.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "tests/client/ptx/rewrite/cases.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test::rewrites {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string kernels_for_turing() { return read_file(REWRITE_KERNELS "/kernels.75.ptx"); }

/// The kernel loads %a to %d, and stores %x.
std::string kernel_with(const std::string& arithmetic) {
  return ".version 8.0\n.target sm_75\n.address_size 64\n"
         ".visible .entry kernel(.param .u64 p) { .reg .b64 %p; .reg .f32 %a, %b, %c, %d, %x, %y, "
         "%z;\n"
         "ld.param.u64 %p, [p]; ld.global.v4.f32 {%a, %b, %c, %d}, [%p];\n" +
         arithmetic + "st.global.f32 [%p], %x; ret; }\n";
}

std::string rewritten(const std::string& arithmetic) {
  return RewritableKernel{kernel_with(arithmetic), "kernel", 90, CubinCache{""}}
      .compile({.block = 32})
      .ptx;
}

TEST(Rounding, IsWrittenOutForEachArchitecture) {
  for (const std::uint32_t architecture : {75, 90, HAS_SM_100 ? 100 : 80}) {
    for (const KernelCase& each : kernels_of_open_rounding()) {
      const RewritableKernel code{kernels_for_turing(), each.name, architecture, CubinCache{""}};
      ASSERT_EQ(code.offer().obstacle.empty(), each.offered != 0) << each.name << architecture;
      if (each.offered != 0) {
        EXPECT_THAT(code.compile({.block = 32, .weave = 2}).ptx,
                    Not(ContainsRegex("(add|sub)\\.f(32|64)")));
      }
    }
  }
}

TEST(Rounding, FusesTheFirstOfTwoProducts) {
  const std::string ptx = rewritten("mul.f32 %y, %a, %b; mul.f32 %z, %c, %d; sub.f32 %x, %y, %z;");
  EXPECT_THAT(ptx, testing::AllOf(HasSubstr("fma.rn.f32"), Not(HasSubstr("sub.rn"))));
}

TEST(Rounding, FusesNoProductThatIsStoredToo) {
  EXPECT_THAT(rewritten("mul.f32 %y, %a, %b; st.global.f32 [%p+4], %y; sub.f32 %x, %c, %y;"),
              testing::AllOf(HasSubstr("sub.rn.f32"), Not(HasSubstr("fma"))));
}

TEST(Rounding, FusesTheFactorsAsTheyWereWhenTheyWereMultiplied) {
  EXPECT_THAT(rewritten("mul.f32 %y, %a, %b; mov.f32 %a, %d; neg.f32 %z, %y; add.f32 %x, %z, %a;"),
              HasSubstr("fma.rn.f32"));
}

TEST(Rounding, OfAnApproximationStaysWithTheGpuUnlessItWasAConstantAlready) {
  const std::string approximation = " ex2.approx.ftz.f32 %x, %y;";
  const std::string hidden = "gridtune_zero";
  EXPECT_THAT(
      rewritten(".reg .b32 %n; mov.u32 %n, %ntid.x; cvt.rn.f32.u32 %y, %n;" + approximation),
      HasSubstr(hidden));
  EXPECT_THAT(rewritten("mov.f32 %y, 0f3F000000;" + approximation), Not(HasSubstr(hidden)));
  EXPECT_THAT(rewritten("mov.f32 %y, 0f3F000000; sqrt.approx.f32 %y, %y;" + approximation),
              Not(HasSubstr(hidden)));
  EXPECT_THAT(rewritten("neg.f32 %y, %a;" + approximation), Not(HasSubstr(hidden)));
}

TEST(Rounding, FollowsTheUsersOwnBuild) {
  const std::string ptx = kernel_with("mul.f32 %y, %a, %b; sub.f32 %x, %c, %y;");
  const ScratchDirectory folder{std::filesystem::temp_directory_path(), "gridtune-rounding"};
  std::ofstream{folder.path() + "/kernel.ptx"} << ptx;
  for (const bool fuses : {true, false}) {
    const Words command{PTXAS,        "-arch=sm_90", fmt::format("--fmad={}", fuses),
                        "kernel.ptx", "-o",          "own"};
    ASSERT_EQ(Process(command, {}, folder.path()).wait().status, 0);
    const RewritableKernel code{ptx, "kernel", 90, CubinCache{""},
                                read_file(folder.path() + "/own")};
    EXPECT_EQ(code.compile({.block = 32}).ptx.find("fma") != std::string::npos, fuses);
  }
  EXPECT_NE(RewritableKernel(ptx, "kernel", 90, CubinCache{""}, "unknown").offer().obstacle, "");
}

TEST(Rounding, KeepsTwoProductsApart) {
  EXPECT_THAT(rewritten("mul.f32 %y, %a, %b; mul.f32 %x, %y, %c;"), Not(HasSubstr("mul.f32")));
}

TEST(Rounding, OfPairsOfFloatsCannotBeWrittenOut) {
  const std::string pairs = "mul.rn.f32x2 %p, %p, %p; add.rn.f32x2 %p, %p, %p;";
  EXPECT_THAT(RewritableKernel(kernel_with(pairs), "kernel", 100, CubinCache{""}).offer().obstacle,
              HasSubstr("pairs of floats"));
}

TEST(Rounding, ThatCannotBeWrittenOutEndsEveryRewrite) {
  const std::string hidden = "div.approx.f32 %y, %a, %b; add.f32 %x, %y, %c;";
  const RewritableKernel code{kernel_with(hidden), "kernel", 90, CubinCache{""}};
  EXPECT_THAT(code.offer().obstacle, HasSubstr("left to the assembler"));
  EXPECT_THROW(rewritten(hidden), Error);
}

}  // namespace
}  // namespace gridtune::test::rewrites
