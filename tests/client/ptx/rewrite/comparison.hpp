// Compares what a kernel and its rewrites do in the emulator. It has the arguments of cases.hpp.
#pragma once

#include <gtest/gtest.h>

#include "tests/client/ptx/rewrite/cases.hpp"
#include "tests/client/ptx/rewrite/emulator.hpp"

namespace gridtune::test::rewrites {

/// kernels.cu, as nvcc compiles it for this compute capability: 75, 90 or, with HAS_SM_100, 100.
const ptx::Module& compiled_kernels(unsigned architecture = 90);

class Comparison {
 public:
  /// Runs the original. The module outlives this.
  Comparison(const ptx::Module& module, std::string_view kernel, const Problem& problem);

  /// Whether the rewrite runs without a fault, and leaves the same buffers and variables.
  testing::AssertionResult matches(const Rewrite& rewrite) { return matches(rewrite, problem_.n); }
  /// The same, if the rewritten kernel is given another `n`.
  testing::AssertionResult matches(const Rewrite& rewrite, std::uint32_t n);
  [[nodiscard]] bool original_changes_memory();
  /// Of the latest launch.
  [[nodiscard]] const emulator::Activity& activity() const { return activity_; }

 private:
  struct Buffer {
    std::string_view name;
    std::uint64_t address = 0;
    std::uint32_t words = 0;
  };

  emulator::Call call(const Launch& launch, std::uint32_t n);
  /// Describes the first word that is not as the original leaves it, if there is one.
  std::string difference(emulator::AddressSpace& found);

  const ptx::Module& module_;
  const ptx::Function& kernel_;
  Problem problem_;
  emulator::AddressSpace before_{emulator::AddressSpace::global_spacing_bits};
  emulator::AddressSpace expected_{before_};
  emulator::Symbols symbols_;
  std::vector<Buffer> buffers_;  // The kernel's arguments come first.
  emulator::Activity activity_;
  std::uint32_t launches_ = 0;
};

}  // namespace gridtune::test::rewrites
