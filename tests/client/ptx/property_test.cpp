// Whatever is proved of a generated kernel, as NVRTC compiles it, holds when it runs on the host.
#include <gtest/gtest.h>
#include <nvrtc.h>

#include "client/ptx/proof/proof.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/client/ptx/generated_kernel.hpp"

namespace gridtune::test {
namespace {

constexpr std::uint32_t kernels_in_a_batch = 150;

std::string compiled(const std::string& source, bool for_newest) {
  std::vector<int> known(64);
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  nvrtcGetSupportedArchs(known.data());
  const std::string architecture =
      fmt::format("-arch=compute_{}", for_newest ? known.at(count - 1) : 80);
  const std::array options{architecture.c_str(), "-w"};
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "generated.cu", 0, nullptr, nullptr);
  EXPECT_EQ(nvrtcCompileProgram(program, options.size(), options.data()), NVRTC_SUCCESS);
  std::size_t length = 0;
  nvrtcGetPTXSize(program, &length);
  std::string text(length, '\0');
  nvrtcGetPTX(program, text.data());
  nvrtcDestroyProgram(&program);
  return text;
}

struct Tally {
  int any_block = 0;
  int bounds_guard = 0;
  int any_grid = 0;
  int truly_bound_to_grid = 0;
};

void check(const GeneratedKernel& kernel, const ptx::Proof& proof, std::uint32_t n, std::uint32_t m,
           Tally& tally) {
  const auto run = [&](std::uint32_t blocks, std::uint32_t threads) {
    return kernel.run(blocks, threads, n, m);
  };
  const auto bytes = [](std::uint32_t value) {
    return std::string{reinterpret_cast<const char*>(&value), sizeof value};
  };
  const Memory usual = run(3, 32);
  tally.truly_bound_to_grid += usual != run(1, 2) ? 1 : 0;
  if (proof.any_block()) {
    ++tally.any_block;
    EXPECT_TRUE(usual == run(1, 96) && usual == run(32, 3) && usual == run(2, 48)) << "any_block";
  }
  if (const auto bound = proof.bound(0, std::array{std::string(8, '\0'), bytes(n), bytes(m)});
      bound && proof.bounds_guard()) {
    ++tally.bounds_guard;
    const auto end = static_cast<std::uint32_t>(std::max<std::uint64_t>(bound->end, 1));
    ASSERT_LT(end, 10'000U);
    EXPECT_TRUE(run(end, 1) == run((end / 7) + 1, 7) && run(end, 1) == run((end / 32) + 5, 32))
        << "bounds_guard";
  }
  if (proof.any_grid()) {
    ++tally.any_grid;
    EXPECT_TRUE(usual == run(1, 1) && usual == run(1, 2) && usual == run(5, 7) &&
                usual == run(9, 64))
        << "any_grid";
  }
}

class GeneratedKernels : public testing::TestWithParam<std::uint32_t> {};

/// GTEST_RANDOM_SEED chooses other kernels.
TEST_P(GeneratedKernels, DoWhatIsProvedOfThem) {
  const std::uint32_t first = ((2 * GTEST_FLAG_GET(random_seed)) + GetParam()) * kernels_in_a_batch;
  std::vector<GeneratedKernel> kernels;
  std::string source;
  for (std::uint32_t i = 0; i < kernels_in_a_batch; ++i) {
    source += kernels.emplace_back(first + i).source();
  }
  const std::string text = compiled(source, GetParam() == 1);
  const ptx::Module module = ptx::read_module(text);
  Tally tally;
  for (std::uint32_t i = 0; i < kernels_in_a_batch; ++i) {
    SCOPED_TRACE(kernels[i].source());
    const ptx::Proof proof =
        ptx::prove(module, *module.function(fmt::format("kernel_{}", first + i)));
    check(kernels[i], proof, 203, 5, tally);
    check(kernels[i], proof, 41 + i, i % 9, tally);
  }
  // Neither proving nothing, nor kernels that allow everything, would pass.
  EXPECT_GT(tally.any_block, 150);
  EXPECT_GT(tally.bounds_guard, 90);
  EXPECT_GT(tally.any_grid, 45);
  EXPECT_GT(tally.truly_bound_to_grid, 90);
}

INSTANTIATE_TEST_SUITE_P(OldAndNewArchitecture, GeneratedKernels, testing::Values(0, 1));

}  // namespace
}  // namespace gridtune::test
