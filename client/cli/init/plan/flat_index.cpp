#include "client/cli/init/plan/flat_index.hpp"

#include <algorithm>

namespace gridtune::cli {
namespace {

/// Leaves out those that the launch or an axis's length has already.
VariableSet divisors_of(const KernelCall& call, const KernelUses& uses, const LaunchPlan& plan,
                        unsigned axis) {
  VariableSet taken = call.variables_in(call.site.grid);
  taken.merge(call.variables_in(call.site.block));
  VariableSet found;
  for (std::size_t i = 0; i < call.fields.size(); ++i) {
    const ptx::Value value = call.site.fields[i];
    if (uses.fields[i].divides_index.at(axis) && call.fields[i].is_integer() &&
        call.is_chosen_by_caller(value)) {
      found.insert(call.host.variable_of(value).value());
    }
  }
  std::erase_if(found, [&](std::size_t each) {
    return taken.contains(each) || !call.usual.contains(each) || plan.has_factor(each);
  });
  return found;
}

}  // namespace

void keep_rows_whole(KernelCall& call, const KernelUses& uses, LaunchPlan& plan) {
  const auto is_open = [&call](std::size_t each) { return !call.is_known(each); };
  // A length and one divisor can be two axes, each of any size.
  if (std::ranges::count_if(call.used, is_open) <= 2) {
    return;
  }
  for (unsigned index = 0; index < 3; ++index) {
    AxisPlan& axis = plan.axes.at(index);
    if (axis.is_frozen() || !call.is_chosen_by_caller(call.host.leaf(*axis.variable))) {
      continue;
    }
    const ptx::Value own = call.host.leaf(*axis.variable);
    ptx::Value product = own;
    Monomial length = axis.length;
    for (const std::size_t divisor : divisors_of(call, uses, plan, index)) {
      product = call.host.graph().multiply(product, call.host.leaf(divisor));
      length = length.times({.powers = {{divisor, 1}}});
    }
    const LaunchSite before = std::exchange(call.site, call.replaced(own, product));
    if (call.allows(call.usual)) {
      axis.length = length;
    } else {
      call.site = before;
    }
  }
}

}  // namespace gridtune::cli
