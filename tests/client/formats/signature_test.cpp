#include "client/formats/manifest/signature.hpp"

#include "client/ptx/syntax/reader.hpp"
#include "tests/client/formats/packed.hpp"

namespace gridtune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Signatures, PtxTellsTheSizesOfParameters) {
  const std::vector<Signature> kernels = signatures_in(ptx::read_module(R"(.version 8.0
    .target sm_90
    .visible .entry _Z5scalePKdPdi(.param .u64 a, .param .u64 b, .param .u32 c) .maxntid 256, 1, 1 { ret; }
    .entry other_1f(.param .u64 .ptr .align 1 p, .param .align 8 .b8 s[24]) { ret; })"));
  EXPECT_THAT(find_kernel(kernels, "scale").parameter_bytes, ElementsAre(8, 8, 4));
  EXPECT_THAT(find_kernel(kernels, "other_*").parameter_bytes, ElementsAre(8, 24));
  EXPECT_THAT(error_of([&] { find_kernel(kernels, "shift"); }),
              HasSubstr("has scale(double const*, double*, int), other_1f"));
}

TEST(Signatures, AKernelIsNamedAsBrieflyAsIsUnique) {
  const std::vector<Signature> kernels{{"_Z5clearPfi"},
                                       {"_Z5clearPdi"},
                                       {"_ZN5audio4muteEPfi"},
                                       {"_ZN12_GLOBAL__N_13mapIXadL_Z5halvefEEEEvPf"}};
  EXPECT_THAT(error_of([&] { find_kernel(kernels, "clear"); }),
              testing::EndsWith("the file has clear(float*, int), clear(double*, int)"));
  EXPECT_EQ(distinct_name(find_kernel(kernels, "clear(double*,int)"), kernels),
            "clear(double*, int)");
  EXPECT_EQ(distinct_name(find_kernel(kernels, "mute"), kernels), "audio::mute");
  EXPECT_EQ(distinct_name(find_kernel(kernels, "audio::mu*"), kernels), "audio::mute");
  EXPECT_EQ(distinct_name(find_kernel(kernels, "map"), kernels), "map<halve>");
}

}  // namespace
}  // namespace gridtune
