// One call of a kernel: its launch and its arguments, as functions of a few variables.
#pragma once

#include "client/cli/init/dry_run/kernel_uses.hpp"
#include "client/cli/init/host/launch_sites.hpp"
#include "client/cli/init/plan/polynomial.hpp"

namespace gridtune::cli {

class KernelCall {
 public:
  /// Takes the site of which most is known. With none, each number is a variable of its own.
  KernelCall(HostValues& values, const std::vector<LaunchSite>& sites, std::span<const Field> typed,
             const KernelUses& uses);
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  HostValues& host;
  const std::span<const Field> fields;
  LaunchSite site;
  bool has_site = false;
  bool is_block_in_doubt = false;  ///< the host may launch another one for the same values
  /// The variables of the arguments that steer the kernel, and those of the launch too.
  VariableSet steering;
  VariableSet used;
  /// The program's values, and for the other variables some that the host code accepts. Lost
  /// variables have none.
  Point usual;
  bool asks_gpu = false;           ///< the launch or an argument follows from this machine's GPU
  bool has_packed_arrays = false;  ///< the caller's strides are those of contiguous arrays
  VariableSet examples;  ///< dimensions that the caller chooses, and that no axis is left for
  /// For buffers of indices, by their fields: each index is below this.
  std::map<std::size_t, ptx::Value> index_limits;

  Number at(ptx::Value value, const Point& point);
  std::vector<Number> arguments(const Point& point);
  bool is_null(std::size_t field) { return at(site.fields[field], {}) == 0; }
  /// From the pointer to the end of its allocation in the usual call, if the host code shows that.
  Number allocated_bytes(std::size_t field);
  std::optional<Dim3> shape(const std::array<ptx::Value, 3>& sides, const Point& point);
  /// Whether the host may come to the launch with these values, and truncates no argument. Its
  /// other variables, such as a switch among kernels, may have any value.
  bool allows(const Point& point);

  [[nodiscard]] bool is_known(std::size_t variable) const {
    return host.variables[variable].value.has_value();
  }
  /// Whether a value is one input of the host code, which may be any that the host code accepts.
  [[nodiscard]] bool is_chosen_by_caller(ptx::Value value) const;
  [[nodiscard]] VariableSet variables_in(std::span<const ptx::Value> values) const;
  /// Those of the block, of `index_limits`, and of the arguments that the kernel tests or divides
  /// by.
  [[nodiscard]] VariableSet bounding_variables() const;
  [[nodiscard]] LaunchSite replaced(ptx::Value from, ptx::Value to) const;
  /// Adds a variable that the host code does not have.
  std::size_t add_variable(HostVariable variable, std::int64_t usual_value);

 private:
  bool allows(const LaunchSite& at_site, const Point& point);
  void choose_site(const std::vector<LaunchSite>& sites);

  [[nodiscard]] std::vector<ptx::Value> deciding_values(const LaunchSite& of,
                                                        bool with_launch) const;
  void apply_equalities();
  void simplify_arguments();
  void make_quotients_exact();
  [[nodiscard]] bool depends_on_unknown_test() const;
  void join_factors();
  void choose_usual_values();
  bool is_truncated(std::size_t index, const Point& point);
  void forget_truncated_arguments();
  std::optional<Point> accepted_near(const Point& wanted, std::span<const std::size_t> open);

  const KernelUses& uses_;
  Evaluator evaluate_;
  const Point* point_ = nullptr;
  bool takes_known_ = true;  // for variables that `point_` lacks
};

}  // namespace gridtune::cli
