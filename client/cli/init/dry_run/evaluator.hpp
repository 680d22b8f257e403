// Computes the values of an expression graph for given leaves. What depends on data stays unknown.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::cli {

using Number = std::optional<std::int64_t>;

class Evaluator {
 public:
  /// `leaf` gives coordinates, arguments, symbols, what is loaded and the registers of loops.
  Evaluator(const ptx::Values& values, std::size_t loops, std::function<Number(ptx::Value)> leaf)
      : values_(values), leaf_(std::move(leaf)), changed_at_(std::max<std::size_t>(loops, 1), 1) {}

  Number operator()(ptx::Value value);
  /// The leaves of this loop and of all later ones have changed; for 0, all leaves have.
  void forget(std::uint32_t first_loop = 0);

  /// The value is this from now on, whatever its operands are.
  void fix(ptx::Value value, Number number);

  /// Whether an operation's value can be computed from its operands.
  static bool follows(const ptx::Values& values, ptx::Value operation);

 private:
  using Operation = Number (*)(std::int64_t, std::int64_t, std::int64_t, ptx::Type);
  struct Entry {
    std::uint64_t computed_at = 0;
    Number number;
    const ptx::Node* node = nullptr;
    Operation operation = nullptr;
    ptx::Type type;
    bool is_fixed = false;
  };

  static std::pair<Operation, ptx::Type> operation_of(const ptx::Values& values, ptx::Value value);
  Number compute(ptx::Value value, const ptx::Node& node);

  const ptx::Values& values_;
  std::function<Number(ptx::Value)> leaf_;
  std::vector<Entry> entries_;
  std::vector<std::uint64_t> changed_at_;
  std::uint64_t clock_ = 1;
  std::size_t depth_ = 0;
};

}  // namespace gridtune::cli
