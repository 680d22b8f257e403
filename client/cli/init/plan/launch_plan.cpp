#include "client/cli/init/plan/launch_plan.hpp"

#include <algorithm>
#include <numeric>

namespace gridtune::cli {
namespace {

constexpr std::int64_t most_blocks_across = 65535;

}  // namespace

std::int64_t AxisPlan::span(Dim3 block) const {
  const std::array<std::uint64_t, 5> units{block[side], block.volume() / warp_size, block.y, 1, 0};
  return static_cast<std::int64_t>(items * units.at(mapping));
}

bool LaunchPlan::has_factor(std::size_t variable) const {
  return std::ranges::any_of(
      axes, [variable](const AxisPlan& axis) { return axis.length.powers.contains(variable); });
}

std::optional<Launch> LaunchPlan::launch(const Point& point, Dim3 block) const {
  Launch made{1, block};
  for (unsigned i = 0; i < 3; ++i) {
    const AxisPlan& axis = axes.at(i);
    const std::int64_t span = axis.span(block);
    std::int64_t count = span != 0 ? (axis.length.at(point) + span - 1) / span : axis.items;
    count = axis.unknown_blocks ? point.at(*axis.unknown_blocks) : count;
    if (count < 1 || count > (i == 0 ? INT32_MAX : most_blocks_across)) {
      return std::nullopt;
    }
    made.grid[i] = static_cast<std::uint32_t>(count);
  }
  return made;
}

bool LaunchPlan::agrees_with_host(KernelCall& call, unsigned axis, const Point& point,
                                  Dim3 block) const {
  const AxisPlan& plan = axes.at(axis);
  const std::int64_t span = std::max<std::int64_t>(plan.span(block), 1);
  std::int64_t own = (plan.length.at(point) + span - 1) / span;
  own = axis == 0 && default_cap != 0 ? std::min<std::int64_t>(own, default_cap) : own;
  const Number given = call.at(call.site.grid.at(axis), point);
  // Some programs round up by adding a block, which a guard makes idle.
  return given == own || (plan.is_guarded && given == own + 1) ||
         (plan.strides && given && std::abs(*given - own) <= 1);
}

std::int64_t LaunchPlan::whole_step(unsigned axis, const Point& point) const {
  const AxisPlan& plan = axes.at(axis);
  const Point unit = with_value(point, plan.variable.value(), 1);
  const std::int64_t span = std::max<std::int64_t>(plan.span(blocks.front().block), 1);
  return span / std::gcd(span, plan.length.at(unit));
}

void LaunchPlan::freeze(unsigned axis, const Point& usual) {
  AxisPlan& plan = axes.at(axis);
  for (const auto& [variable, power] : plan.length.powers) {
    pinned.insert(variable);
  }
  plan.least = plan.most = plan.variable ? usual.at(*plan.variable) : 0;
}

}  // namespace gridtune::cli
