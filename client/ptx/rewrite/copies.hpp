// The registers of the threads that are woven into one. Each of those threads is a *copy*.
#pragma once

#include "client/ptx/rewrite/lockstep.hpp"

namespace gridtune::ptx {

/// Code that is to be woven reads the number of its copy from this, as from a special register.
inline constexpr std::string_view copy_register = "%copy";

class Copies {
 public:
  /// `out` edits `kernel`, and outlives this.
  Copies(const Function& kernel, Editor& out, unsigned count);

  [[nodiscard]] unsigned count() const { return count_; }
  [[nodiscard]] const Lockstep& lockstep() const { return lockstep_; }
  /// The copies share a register whose value is the same for all.
  [[nodiscard]] Operand own_register(std::uint32_t variable, unsigned copy) const;
  [[nodiscard]] Operation own_operation(std::uint32_t instruction, unsigned copy) const;

 private:
  unsigned count_;
  Lockstep lockstep_;
  std::vector<std::uint32_t> first_;  // of each variable's registers; `none` if it is shared
};

}  // namespace gridtune::ptx
