// A function's basic blocks and loops.
#pragma once

#include <vector>

#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

struct ControlFlow {
  struct Block {
    std::uint32_t begin = 0;  ///< instructions
    std::uint32_t end = 0;
    /// Where its last instruction may jump to, in that instruction's order. Unless that is
    /// certain, the next block follows too.
    std::vector<std::uint32_t> targets;
    bool falls_through = true;
    std::uint32_t region = 0;  ///< the innermost one that has it
  };

  /// A natural loop, or for the first region, the whole function.
  struct Region {
    std::uint32_t header = 0;
    std::uint32_t parent = 0;
    /// Its own blocks and the headers of the loops in it, each after all that lead to it.
    std::vector<std::uint32_t> blocks;
    /// The registers that it writes, and that may be read in another block or pass.
    std::vector<std::uint32_t> carried;
  };

  /// The first and the last are empty: the function starts at one, and returns to the other.
  std::vector<Block> blocks;
  std::vector<Region> regions;

  /// Throws an `Error` that says why if a jump has no label, a loop has two entries, or loops are
  /// nested too deep.
  explicit ControlFlow(const Function& function);

  [[nodiscard]] bool is_in(std::uint32_t block, std::uint32_t region) const;
};

}  // namespace gridtune::ptx
