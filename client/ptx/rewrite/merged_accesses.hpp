// Merges the copies' loads, or stores, of consecutive elements into wide ones.
#pragma once

#include "client/ptx/rewrite/copies.hpp"

namespace gridtune::ptx {

/// Those of one basic block.
class MergedAccesses {
 public:
  /// All three outlive this.
  MergedAccesses(const Copies& copies, const Lockstep::Block& block, Editor& out);

  [[nodiscard]] bool empty() const { return accesses_.empty(); }
  [[nodiscard]] bool has(std::uint32_t instruction) const {
    return accesses_.contains(instruction);
  }
  /// Of one copy's part in the narrowest of them.
  [[nodiscard]] std::uint32_t least_bytes() const;

  /// Adds what works the addresses out ahead of the block. Returns predicates that all hold if they
  /// are aligned and consecutive.
  [[nodiscard]] std::vector<Operand> add_checks() const;
  /// Adds the wide form of an instruction, for all copies.
  void add(std::uint32_t instruction) const;

 private:
  struct Access {
    Operand address;
    std::uint32_t bytes = 0;       ///< of one copy
    std::uint32_t wide_bytes = 0;  ///< of one merged access
  };

  [[nodiscard]] std::optional<Access> mergeable(std::uint32_t instruction) const;
  /// Adds the block's instructions that a register depends on to those that run ahead of it.
  /// Returns false, and adds none, if that would take one that reads memory.
  bool compute_ahead(std::uint32_t variable, std::uint32_t before);
  /// Returns the address of each access.
  [[nodiscard]] std::map<std::uint32_t, Operand> add_addresses(unsigned copy) const;
  /// Moves values between the copies' registers and the words of the wide access.
  void unpack(const Operand& word, std::span<const Operand> values, Type type) const;
  void pack(const Operand& word, std::span<const Operand> values, Type type) const;

  const Copies& copies_;
  const Lockstep::Block& block_;
  Editor& out_;
  std::map<std::uint32_t, Access> accesses_;
  std::set<std::uint32_t> ahead_;
};

}  // namespace gridtune::ptx
