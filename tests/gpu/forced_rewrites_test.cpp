// The kernels that should break a rewrite, on a GPU. tests/client/ptx/rewrite emulates the same.
#include <cuda.h>
#include <cuda_runtime.h>
#include <gmock/gmock.h>

#include <future>
#include <random>

#include "client/compiler/rewritable_kernel.hpp"
#include "client/cuda/driver.hpp"
#include "client/cuda/driver_api.hpp"
#include "client/cuda/rewritten_function.hpp"
#include "tests/client/ptx/rewrite/cases.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test::rewrites {
namespace {

using Memory = std::vector<std::uint32_t>;

/// The three buffers and the variables of one loaded module.
class Stage {
 public:
  Stage(const std::string& ptx, const std::string& kernel) {
    cudaMalloc(reinterpret_cast<void**>(&buffers_),
               std::size_t{3} * buffer_words * sizeof(std::uint32_t));
    EXPECT_EQ(GRIDTUNE_DRIVER(cuModuleLoadData, &module_, ptx.c_str()), CUDA_SUCCESS);
    GRIDTUNE_DRIVER(cuModuleGetFunction, &original, module_, kernel.c_str());
    parts_.emplace_back(buffers_, 3 * buffer_words);
    for (const std::string_view name : data_variables) {
      CUdeviceptr address = 0;
      GRIDTUNE_DRIVER(cuModuleGetGlobal, &address, nullptr, module_, std::string{name}.c_str());
      parts_.emplace_back(reinterpret_cast<std::uint32_t*>(address), data_variable_words);
    }
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    GRIDTUNE_DRIVER(cuModuleUnload, module_);
    cudaFree(buffers_);
  }

  /// Returns all memory after a launch that begins with the same each time.
  Memory after(CUfunction function, const Launch& launch, std::uint32_t n, AskedLaunch last = {}) {
    std::mt19937 random{1};
    for (const std::span<std::uint32_t> part : parts_) {
      Memory words(part.size());
      std::generate_n(words.begin(), std::min(part.size(), std::size_t{2} * buffer_words),
                      std::ref(random));
      cudaMemcpy(part.data(), words.data(), part.size_bytes(), cudaMemcpyDefault);
    }
    std::array buffers{buffers_, buffers_ + buffer_words,
                       buffers_ + (std::size_t{2} * buffer_words)};
    std::uint32_t m = m_value;
    std::array<void*, 6> arguments{buffers.data(), &buffers[1], &buffers[2], &n, &m, &last};
    const auto& [grid, block, shared_bytes] = launch;
    EXPECT_EQ(GRIDTUNE_DRIVER(cuLaunchKernel, function, grid.x, grid.y, grid.z, block.x, block.y,
                              block.z, shared_bytes, nullptr, arguments.data(), nullptr),
              CUDA_SUCCESS);
    Memory all;
    for (const std::span<std::uint32_t> part : parts_) {
      all.resize(all.size() + part.size());
      EXPECT_EQ(cudaMemcpy(&all[all.size() - part.size()], part.data(), part.size_bytes(),
                           cudaMemcpyDefault),
                cudaSuccess);
    }
    return all;
  }

  CUfunction original = nullptr;

 private:
  CUmodule module_ = nullptr;
  std::uint32_t* buffers_ = nullptr;
  std::vector<std::span<std::uint32_t>> parts_;
};

class ForcedRewrites : public testing::TestWithParam<std::size_t> {};

TEST_P(ForcedRewrites, LeaveTheMemoryThatTheOriginalLeaves) {
  const GpuList list = list_gpus();
  if (list.gpus.empty()) {
    GTEST_SKIP() << list.problem;
  }
  const KernelCase kernel = cases_for_a_gpu().at(GetParam());
  const std::string ptx = read_file(REWRITE_KERNELS);
  const RewritableKernel code{ptx, kernel.name, list.gpus[0].model.architecture(), CubinCache{""}};
  const RewriteOffer offer = code.offer();
  ASSERT_EQ(offer.obstacle.empty(), kernel.offered != 0) << offer.obstacle;
  Stage stage{ptx, kernel.name};
  for (const Problem& asked : offer.obstacle.empty() ? kernel.problems : std::vector<Problem>{}) {
    std::vector<std::pair<Rewrite, std::future<Binary>>> all;
    for (const Rewrite& rewrite : forced_rewrites(asked)) {
      if (obstacle_to(rewrite, offer).empty()) {
        all.emplace_back(rewrite, std::async(std::launch::async,
                                             [&, rewrite] { return code.compile(rewrite); }));
      }
    }
    const Memory expected = stage.after(stage.original, asked.launch, asked.n);
    for (auto& [rewrite, binary] : all) {
      const RewrittenFunction function{
          rewrite, with_variables_of(stage.original, binary.get().cubin), kernel.name};
      ASSERT_TRUE(stage.after(static_cast<CUfunction>(function.handle()),
                              rewrite.real_launch(asked.launch, resident).value(), asked.n,
                              rewrite.last_argument(asked.launch, true)) == expected)
          << described(rewrite);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, ForcedRewrites,
                         testing::Range<std::size_t>(0, cases_for_a_gpu().size()),
                         [](const auto& each) { return cases_for_a_gpu().at(each.param).name; });

}  // namespace
}  // namespace gridtune::test::rewrites
