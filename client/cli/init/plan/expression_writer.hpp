// Writes the host's values as a manifest's expressions, in terms of its axes and parameters.
#pragma once

#include "client/cli/init/plan/launch_plan.hpp"

namespace gridtune::cli {

/// With no more digits than a real number of so many bytes needs.
std::string real_text(double number, std::size_t bytes);

class ExpressionWriter {
 public:
  /// `is_taken` says whether the source has a name, which a parameter would then redefine.
  ExpressionWriter(KernelCall& call, const LaunchPlan& plan, VariableSet unknown,
                   std::function<bool(const std::string&)> is_taken);

  [[nodiscard]] const std::string& axis_name(unsigned axis) const {
    return names_.at(axis_key(axis));
  }

  /// These return nothing for what has no expression. A variable that they name becomes a
  /// parameter.
  std::optional<std::string> polynomial(const Polynomial& value, std::int64_t unit = 1);
  /// Only sums and products are applied to the axes and the block.
  std::optional<std::string> plain_polynomial(const Polynomial& value);
  std::optional<std::string> value(ptx::Value root);
  /// The length of an axis at which its variable has this value, with no axis in it.
  std::string length_at(unsigned axis, std::int64_t value);

  /// Whether a value is the same at every size, and follows from no parameter.
  [[nodiscard]] bool is_constant(ptx::Value root) const;
  /// Whether a value is made of variables that have a value or an axis.
  [[nodiscard]] bool is_determined(ptx::Value root) const;

  /// Each parameter's name, and its value if that is known.
  [[nodiscard]] std::vector<std::pair<std::string, Number>> parameters() const;
  /// Of those variables that have become parameters.
  [[nodiscard]] std::vector<std::string> parameter_names(const VariableSet& variables) const;

 private:
  static std::size_t axis_key(unsigned axis) { return SIZE_MAX - axis; }
  static constexpr std::size_t warps_key = SIZE_MAX - 3;

  std::string new_name(std::string wanted, bool is_parameter);
  [[nodiscard]] Monomial in_manifest_terms(const Monomial& term) const;
  std::optional<std::string> name_of(std::size_t key);
  std::optional<std::string> magnitude(const Monomial& term, bool rounds_up);
  std::optional<std::string> real_operation(ptx::Value root);
  std::optional<std::string> operation(ptx::Value root);

  KernelCall& call_;
  const LaunchPlan& plan_;
  VariableSet unknown_;
  std::function<bool(const std::string&)> is_taken_;
  std::map<std::size_t, Monomial> replacements_;
  std::map<std::size_t, std::string> names_;
};

}  // namespace gridtune::cli
