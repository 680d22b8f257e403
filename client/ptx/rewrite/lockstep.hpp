// What happens if several threads run a kernel in lockstep. Where they take different branches,
// those that are earliest in the order of the blocks go on, and the others wait for them.
#pragma once

#include <boost/dynamic_bitset.hpp>

#include <set>

#include "client/ptx/rewrite/spread.hpp"

namespace gridtune::ptx {

class Lockstep {
 public:
  using Blocks = std::set<std::uint32_t>;

  struct Block {
    std::uint32_t begin = 0;  ///< instructions
    std::uint32_t end = 0;
    /// Those that its last instruction may jump to, and then the one that it may fall into.
    std::vector<std::uint32_t> successors;
    bool is_divergent = false;  ///< the threads may take different successors
    bool is_awaited = false;    ///< threads may wait at it
    Blocks waiting;             ///< where threads may wait while it runs; all are later ones
  };

  /// `seed` is asked about each operand that is neither a number nor a register. The results on
  /// `varying_lines` of the PTX vary whatever their operands are. Throws an `Error` if the control
  /// flow is not understood.
  Lockstep(const Function& kernel, unsigned threads, const SpreadOf& seed,
           const std::set<std::uint32_t>& varying_lines = {});

  /// Those that can be reached, in order. The last is empty, and stands for the kernel's end.
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] const Operation& operation(std::uint32_t index) const { return operations_[index]; }
  [[nodiscard]] const Opcode& opcode(std::uint32_t index) const { return opcodes_[index]; }
  /// A register that does not vary freely is written for all threads, waiting ones too.
  [[nodiscard]] Spread spread(std::uint32_t variable) const {
    return spreads_[variable].value_or(Spread::uniform());
  }
  [[nodiscard]] bool has_uniform_guard(const Operation& operation) const {
    return operation.guard.variable == none || spread(operation.guard.variable).is_uniform();
  }
  /// Whether a thread that waits while this block runs may read the register later.
  [[nodiscard]] bool is_awaited(const Block& block, std::uint32_t variable) const;

 private:
  using Registers = boost::dynamic_bitset<>;

  void order_blocks(const Function& kernel);
  void find_live_registers(std::size_t count);
  /// These return whether anything has changed.
  bool spread_values(Block& block, unsigned threads, const SpreadOf& spread_of);
  bool pass_on_waiting(const Block& block);
  bool enter(std::uint32_t block, Blocks waiting);

  std::vector<Operation> operations_;
  std::vector<Opcode> opcodes_;
  std::vector<Block> blocks_;
  std::vector<Registers> live_;  // at the start of each block
  std::vector<std::optional<Spread>> spreads_;
};

}  // namespace gridtune::ptx
