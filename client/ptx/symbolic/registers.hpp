#pragma once

#include <vector>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::ptx {

/// The registers of one call of a function. Each keeps its writes with their conditions, so that
/// all paths share them, and values are merged only where they are read.
class Registers {
 public:
  Registers(Values& values, std::size_t count) : values_(values), latest_(count, none) {}

  /// Adds a register, and returns its index.
  std::uint32_t add();
  void write(std::uint32_t index, Value value, Value condition, bool is_predicate);
  /// What it holds wherever `condition` does. A register that was never written holds zero.
  Value read(std::uint32_t index, Value condition, bool is_predicate);

  /// Marks the writes so far, so that `forget` can drop the later ones.
  [[nodiscard]] std::uint32_t mark(std::uint32_t index) const { return latest_[index]; }
  void forget(std::uint32_t index, std::uint32_t mark) { latest_[index] = mark; }

 private:
  struct Write {
    Value value;
    Value condition;
    std::uint32_t previous;
    std::uint32_t depth;  ///< the writes before it
  };

  Values& values_;
  std::vector<std::uint32_t> latest_;
  std::vector<Write> writes_;
};

}  // namespace gridtune::ptx
