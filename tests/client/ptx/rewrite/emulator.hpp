// Runs a launch of PTX on the host, as the referee of the rewriter, with which it shares only the
// reader. It takes the freedoms that CUDA leaves: registers, local and shared memory begin with
// garbage, and a block's threads run in a random order, each as far as it can.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/ptx/syntax/module.hpp"
#include "tests/client/ptx/rewrite/emulator_memory.hpp"

namespace gridtune::test::emulator {

struct Call {
  Launch launch;
  std::vector<std::string> arguments;  ///< the bytes of each
  std::uint32_t seed = 0;              ///< of the garbage, and of the order of threads
};

/// What a launch did besides changing memory.
struct Activity {
  std::uint64_t steps = 0;
  std::uint64_t vector_loads = 0;  ///< of global memory
  std::uint64_t vector_stores = 0;
  std::string printed;  ///< the formats of printf
};

/// Blocks run one after another. Throws an `Error` on a misaligned or stray access, a trap, a
/// deadlock, threads at different barriers, a launch that does not end, and PTX that it lacks.
Activity run(const ptx::Module& module, const ptx::Function& kernel, const Symbols& symbols,
             const Call& call, AddressSpace& global);

}  // namespace gridtune::test::emulator
