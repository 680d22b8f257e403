// The numbers of the host code, as expressions of its variables.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::cli {

struct HostVariable {
  std::string name;
  std::optional<std::int64_t> value;  ///< that the program gives it
  std::vector<std::int64_t> choices;  ///< or the values that it takes from a table
  /// It follows from other values in a way that was not followed, so it cannot be chosen freely.
  bool is_lost = false;
  bool is_of_gpu = false;                     ///< such as its count of SMs
  std::optional<ptx::Value> allocated_bytes;  ///< if it is the address of device memory
  /// If a function that was not followed has returned it for one number, that number.
  std::optional<ptx::Value> computed_from;
};

using VariableSet = std::set<std::size_t>;

/// Integers do not wrap here. A real number is an operation whose name begins with "real", and its
/// value is the bits of a double.
class HostValues {
 public:
  HostValues();

  ptx::Values& graph() const { return *graph_; }
  std::vector<HostVariable> variables;

  ptx::Value add(HostVariable variable);
  ptx::Value lost() { return add({.is_lost = true}); }
  ptx::Value leaf(std::size_t variable) const;
  ptx::Value real(double number) const;
  /// Applies one of GIMPLE's operators, such as "plus_expr", or a function of the math library.
  std::optional<ptx::Value> apply(std::string_view code, ptx::Value a, ptx::Value b) const;
  /// The condition that `value` is not zero.
  ptx::Value truth(ptx::Value value) const;

  [[nodiscard]] bool is_real(ptx::Value value) const;
  [[nodiscard]] std::optional<std::size_t> variable_of(ptx::Value value) const;
  [[nodiscard]] VariableSet variables_in(ptx::Value value) const;

 private:
  std::optional<ptx::Value> compare(std::string_view code, ptx::Value a, ptx::Value b) const;
  std::optional<ptx::Value> apply_to_integers(std::string_view code, ptx::Value a,
                                              ptx::Value b) const;

  std::unique_ptr<ptx::Values> graph_;
};

}  // namespace gridtune::cli
