#include "client/ptx/proof/proof.hpp"

#include <algorithm>

#include "client/ptx/proof/dependence.hpp"
#include "client/ptx/proof/guard.hpp"
#include "client/ptx/proof/intervals.hpp"
#include "client/ptx/proof/stride_loop.hpp"
#include "client/ptx/proof/waiting.hpp"

namespace gridtune::ptx {
namespace {

/// That of CUDA 13.5. A later one might give an old instruction a new meaning.
constexpr std::pair<std::uint32_t, std::uint32_t> newest_version{9, 5};
constexpr std::uint32_t most_24_bit_blocks = (1U << 23U) - 1;

/// Returns why the axis has no guard, or else why its grid is not free.
std::optional<Obstacle> prove_totals(Proof& proof, const Dependence& dependence, unsigned axis) {
  AxisProof& proved = proof.axes.at(axis);
  if (dependence.on_total.at(axis)) {
    StrideLoops loops = prove_stride_loops(proof.execution, axis);
    Values& values = *proof.execution.values;
    proved.has_stride_loop = true;
    proved.any_grid = !loops.obstacle;
    proved.bounds_guard =
        !loops.guards.empty() && std::ranges::none_of(loops.guards, [&](Value guard) {
          return values.has(guard, ~(leaf::argument | leaf::lane | leaf::index(axis)));
        });
    proof.guards.at(axis) = {values, loops.guards};
    proof.widened_indices.at(axis) = {values, loops.widened_indices};
    if (axis == 0 && dependence.on_shape_without_stride_loop && !proved.any_grid) {
      proved = {.is_read = true};
      return dependence.on_shape_without_stride_loop;
    }
    if (proved.any_grid && !proved.bounds_guard) {
      return Obstacle{"its loop's bound does not follow from the arguments alone",
                      *dependence.on_total.at(axis)};
    }
    return loops.obstacle;
  }
  const Guard guard = find_guard(proof.execution, axis);
  proved.bounds_guard = !guard.obstacle;
  proof.guards.at(axis) = {*proof.execution.values, {&guard.condition, 1}};
  return guard.obstacle.value_or(
      Obstacle{fmt::format("it has no loop along {} in steps of the total number of threads",
                           axis_letter(axis)),
               guard.place});
}

Proof prove_in(Unit unit, const Module& module, const Function& kernel) {
  Proof proof{.unit = unit, .execution = execute(module, kernel, unit, AtObstacle::stop)};
  Execution& execution = proof.execution;
  try {
    execution.obstacle = execution.obstacle ? execution.obstacle : find_waiting(execution);
    if (!execution.obstacle && unit == Unit::thread && !execution.warp_use) {
      execution.obstacle = find_meeting(execution);
    }
    proof.obstacle = execution.obstacle;
    if (proof.obstacle) {
      return proof;
    }
    Dependence dependence = find_dependence(execution);
    proof.needs_whole_warps = unit == Unit::warp || execution.warp_use;
    if (execution.warp_use && (unit == Unit::thread || unit == Unit::thread_in_1d_launch)) {
      dependence.on_shape[0] = {"the threads of a warp work together", *execution.warp_use};
    }
    proof.most_blocks = execution.has_24_bit_grid ? most_24_bit_blocks : 0;
    for (unsigned axis = 0; axis < (unit == Unit::thread ? 3 : 1); ++axis) {
      proof.axes.at(axis) = {dependence.on_any.at(axis), !dependence.on_shape.at(axis)};
      proof.obstacle = proof.obstacle ? proof.obstacle : dependence.on_shape.at(axis);
    }
    std::optional<Obstacle> to_any_grid;
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (const AxisProof& proved = proof.axes.at(axis); proved.is_read && proved.any_block) {
        const std::optional<Obstacle> found = prove_totals(proof, dependence, axis);
        std::optional<Obstacle>& first = proved.bounds_guard ? to_any_grid : proof.obstacle;
        first = first ? first : found;
      }
    }
    proof.obstacle = proof.obstacle ? proof.obstacle : to_any_grid;
    if (!proof.obstacle && !proof.any_grid()) {
      proof.obstacle = {"its work does not depend on a thread's index", kernel.place};
    }
  } catch (const TooComplex& error) {
    proof.obstacle = proof.obstacle.value_or(Obstacle{error.what(), kernel.place});
  }
  return proof;
}

/// The largest number from `least` to `most` for which `holds` does, if it holds for all below that
/// too. The steps from `guess` double until they have passed it.
template <class Holds>
std::uint64_t last_that(std::uint64_t least, std::uint64_t most, std::uint64_t guess, Holds holds) {
  for (std::uint64_t step = 1, next = std::min(guess, most); least < most;
       step = std::min(2 * step, most)) {
    next = next > least && next <= most ? next : most - ((most - least) / 2);
    if (holds(next)) {
      least = std::exchange(next, next + step);
    } else {
      most = std::exchange(next, next - step) - 1;
    }
  }
  return least;
}

}  // namespace

bool Proof::any_block() const {
  return unit == Unit::thread && std::ranges::all_of(axes, &AxisProof::any_block);
}

bool Proof::holds_where_read(bool AxisProof::* freedom) const {
  return any_block() && std::ranges::any_of(axes, &AxisProof::is_read) &&
         std::ranges::all_of(axes,
                             [&](const AxisProof& axis) { return !axis.is_read || axis.*freedom; });
}

std::uint64_t Proof::most_total(unsigned axis) const { return execution.values->total_limit(axis); }

/// An index that wraps may come back within the guard, so the search first finds how far no index
/// does.
std::optional<Bound> Proof::bound(unsigned axis, Arguments arguments, const Bound& near) const {
  if (!axes.at(axis).bounds_guard) {
    return std::nullopt;
  }
  const auto is_idle = [&](std::uint64_t first, std::uint64_t last) {
    return !guards.at(axis).at(arguments, first, last).may_hold;
  };
  const auto wraps = [&](std::uint64_t first, std::uint64_t last) {
    return guards.at(axis).at(arguments, first, last).wraps ||
           widened_indices.at(axis).at(arguments, first, last).wraps;
  };
  // An unsigned guard such as `i - 1 < n` wraps at first on purpose. In a loop it must not.
  const bool strides = axes.at(axis).has_stride_loop;
  const std::uint64_t first = strides || !wraps(0, max_block_threads) ? 0 : max_block_threads;
  const std::uint64_t top =
      last_that(first, most_total(axis) - 1, near.most_total + (strides ? near.end : 0) - 1,
                [&](std::uint64_t last) { return !wraps(first, last); });
  if (wraps(first, top) || !is_idle(top, top)) {
    return std::nullopt;
  }
  const std::uint64_t end =
      top + 1 - last_that(1, top + 1, top + 1 - near.end, [&](std::uint64_t count) {
        return is_idle(top + 1 - count, top);
      });
  // A stride loop ends by adding the total to its last index.
  return Bound{end, strides ? top + 1 - end : top + 1};
}

bool Proof::keeps(unsigned axis, Arguments arguments, const Bound& bound,
                  std::uint64_t slack) const {
  const Intervals& guard = guards.at(axis);
  const std::uint64_t top = bound.most_total + (axes.at(axis).has_stride_loop ? bound.end : 0) - 1;
  return axes.at(axis).bounds_guard && !guard.at(arguments, bound.end, top).may_hold &&
         (bound.end <= slack || guard.at(arguments, bound.end - slack, top).may_hold) &&
         !guard.at(arguments, 0, top).wraps &&
         !widened_indices.at(axis).at(arguments, 0, top).wraps;
}

std::optional<Obstacle> obstacle_in_declaration(const Module& module, const Function& kernel) {
  std::string text;
  if (module.version > newest_version) {
    text = fmt::format(
        "its PTX has version {}.{}, and gridtune knows up to {}.{}; compile it with an older "
        "toolkit, or upgrade gridtune",
        module.version.first, module.version.second, newest_version.first, newest_version.second);
  } else if (kernel.has_clusters) {
    text = "it is launched in clusters";
  }
  return text.empty() ? std::nullopt : std::optional{Obstacle{text, kernel.place}};
}

Proof prove(const Module& module, const Function& kernel) {
  if (auto obstacle = obstacle_in_declaration(module, kernel)) {
    return {.obstacle = std::move(obstacle)};
  }
  if (kernel.required_block) {
    return {.obstacle = Obstacle{"it requires one shape of block, with .reqntid", kernel.place}};
  }
  Proof proof = prove_in(Unit::thread, module, kernel);
  for (const Unit unit :
       {Unit::thread_in_1d_launch, Unit::warp, Unit::block_row, Unit::thread_within_block}) {
    if (proof.execution.obstacle || proof.axes[0].any_block) {
      break;
    }
    Proof other = prove_in(unit, module, kernel);
    const AxisProof& axis = other.axes[0];
    // On a grid that stays, only a loop lets the block change.
    if (axis.is_read &&
        (unit == Unit::thread_within_block ? axis.any_grid && !other.needs_whole_warps
                                           : axis.any_block)) {
      other.obstacle = std::move(proof.obstacle);
      proof = std::move(other);
    }
  }
  if (const auto& largest = kernel.largest_block) {
    proof.most_threads =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(largest->volume(), max_block_threads));
  }
  return proof;
}

std::string reason_text(const Obstacle& obstacle, const Module& module, const Function& kernel) {
  const Location at = module.locate(obstacle.place, kernel);
  return at.file.empty() ? fmt::format("{} (line {} of its PTX)", obstacle.text, at.ptx_line)
                         : fmt::format("{} ({}:{})", obstacle.text,
                                       at.file.substr(at.file.rfind('/') + 1), at.line);
}

}  // namespace gridtune::ptx
