#include "client/cli/init/plan/launch_planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "client/cli/init/plan/work.hpp"

namespace gridtune::cli {
namespace {

/// The search for the last block that does any work ends here.
constexpr std::uint32_t most_searched_blocks = 1 << 20;
constexpr std::int64_t steps_to_see_work = 20'000;
constexpr std::int64_t steps_to_compare_grids = 4'000'000;

class LaunchPlanner {
 public:
  LaunchPlanner(KernelCall& call, const ptx::Function& kernel, const ptx::Proof& proof,
                const KernelUses& uses, DryRun& dry_run)
      : call_(call), kernel_(kernel), proof_(proof), uses_(uses), dry_run_(dry_run) {}

  LaunchPlan plan() {
    std::ranges::copy_if(
        call_.used, std::inserter(plan_.pinned, plan_.pinned.end()),
        [this](auto each) { return call_.host.variables[each].is_of_gpu && call_.is_known(each); });
    choose_blocks();
    apply_proof();
    plan_.knows_grid = true;
    for (unsigned axis = 0; axis < 3; ++axis) {
      plan_axis(axis);
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      const auto shares_variable = [&](const AxisPlan& other) {
        const AxisPlan& own = plan_.axes.at(axis);
        return &other != &own && own.variable && other.length.powers.contains(*own.variable);
      };
      for (unsigned other = 0; other < 3; ++other) {
        if (shares_variable(plan_.axes.at(other))) {
          plan_.freeze(axis, call_.usual);
          plan_.freeze(other, call_.usual);
        }
      }
    }
    if (plan_.is_proved()) {
      add_proved_blocks();
      fill_whole_blocks();
    }
    return plan_;
  }

 private:
  [[nodiscard]] Dim3 usual_block() const { return plan_.blocks.front().block; }

  void choose_blocks() {
    const auto given = call_.shape(call_.site.block, call_.usual);
    const Dim3 assumed =
        uses_.reads_axis[2] ? Dim3{8, 8, 4} : (uses_.reads_axis[1] ? Dim3{16, 16} : Dim3{256});
    plan_.knows_block = given && given->volume() <= max_block_threads;
    plan_.blocks = {{plan_.knows_block ? *given : assumed}};
    plan_.knows_block = plan_.knows_block && !call_.is_block_in_doubt;
    for (const std::size_t each : call_.variables_in(call_.site.block)) {
      const HostVariable& variable = call_.host.variables[each];
      if (variable.value) {
        plan_.pinned.insert(each);
      } else if (!variable.choices.empty() && !plan_.block_variable) {
        plan_.block_variable = each;
      } else if (!call_.steering.contains(each)) {
        plan_.knows_block = false;
      }
    }
    if (kernel_.required_block) {
      plan_.blocks = {{*kernel_.required_block}};
      plan_.knows_block = true;
    } else if (plan_.block_variable && plan_.knows_block) {
      add_listed_blocks(*plan_.block_variable);
    }
  }

  void add_listed_blocks(std::size_t variable) {
    const std::uint64_t most = kernel_.largest_block.value_or(max_block_threads).volume();
    for (const std::int64_t choice : call_.host.variables[variable].choices) {
      Point point = call_.usual;
      point[variable] = choice;
      const auto block = call_.shape(call_.site.block, point);
      // Other expressions can name the variable only as the block's count of threads.
      const bool can_be_named =
          block && std::cmp_equal(block->volume(), choice) && choice % warp_size == 0;
      const bool is_named = call_.steering.contains(variable) ||
                            call_.host.variables_in(call_.site.shared_bytes).contains(variable);
      if (block && block->volume() <= most && call_.allows(point) && (can_be_named || !is_named) &&
          plan_.blocks.size() < GRIDTUNE_MAX_LISTED_BLOCKS &&
          std::ranges::count(plan_.blocks, *block, &BlockChoice::block) == 0) {
        plan_.blocks.push_back({*block, {{variable, choice}}});
      }
    }
  }

  /// A proof is of arguments that stay as they are.
  void apply_proof() {
    const Dim3 block = usual_block();
    if (plan_.block_variable && call_.steering.contains(*plan_.block_variable)) {
      return;
    }
    if (proof_.unit == ptx::Unit::thread) {
      // The sides that are not free stay the program's, so those must be known.
      const bool may_keep_sides =
          plan_.knows_block && (!proof_.needs_whole_warps || block.x % warp_size == 0);
      for (unsigned axis = 0; axis < 3 && (proof_.any_block() || may_keep_sides); ++axis) {
        plan_.free_sides.at(axis) = proof_.axes.at(axis).is_read && proof_.axes.at(axis).any_block;
      }
    } else if (proof_.unit == ptx::Unit::block_row) {
      plan_.free_sides[1] = plan_.knows_block && block.z == 1;
    } else {
      plan_.free_sides[0] =
          block.y * block.z == 1 && (proof_.unit != ptx::Unit::warp || block.x % warp_size == 0);
    }
  }

  void add_proved_blocks() {
    plan_.blocks.resize(1);
    // Seven divides few sizes, so its last block is a partial one.
    for (const std::uint32_t side : {2U, 7U}) {
      const Dim3 sides{side * (plan_.free_sides[1] ? 4 : warp_size), side, std::min(side, 3U)};
      Dim3 block = usual_block();
      for (unsigned axis = 0; axis < 3; ++axis) {
        block[axis] = plan_.free_sides.at(axis) ? sides[axis] : block[axis];
      }
      if (block.volume() <= proof_.most_threads) {
        plan_.blocks.push_back({block});
      }
    }
  }

  /// Where the kernel has no guard, a size that the caller chooses must leave no thread over.
  void fill_whole_blocks() {
    for (unsigned axis = 0; axis < 3; ++axis) {
      const AxisPlan& plan = plan_.axes.at(axis);
      if (plan.block_divides && !plan.is_frozen() && !call_.is_known(*plan.variable)) {
        std::int64_t& value = call_.usual.at(*plan.variable);
        value = std::lcm(value, plan_.whole_step(axis, call_.usual));
      }
    }
  }

  /// What the proof counts along this axis, if the block's change bears on it.
  [[nodiscard]] std::optional<gridtune_mapping> proved_mapping(unsigned axis) const {
    if (proof_.unit == ptx::Unit::thread) {
      return plan_.free_sides.at(axis) ? std::optional{GRIDTUNE_PER_THREAD} : std::nullopt;
    }
    if (!plan_.is_proved() || axis != 0 || proof_.unit == ptx::Unit::thread_within_block) {
      return std::nullopt;
    }
    return proof_.unit == ptx::Unit::warp ? GRIDTUNE_PER_WARP : GRIDTUNE_PER_BLOCK_ROW;
  }

  /// Unknown ones come first, since the size must stand for one of those.
  [[nodiscard]] std::vector<std::size_t> candidates() const {
    const VariableSet of_block = call_.variables_in(call_.site.block);
    std::vector<std::size_t> found;
    std::ranges::copy_if(call_.used, std::back_inserter(found), [&](std::size_t each) {
      return call_.usual.contains(each) && !plan_.pinned.contains(each) &&
             (!of_block.contains(each) ||
              (call_.steering.contains(each) && each != plan_.block_variable));
    });
    std::ranges::stable_sort(found, {}, [this](std::size_t each) {
      const bool is_known = call_.is_known(each);
      return std::tuple{plan_.has_factor(each), is_known,
                        !is_known && call_.steering.contains(each)};
    });
    return found;
  }

  Number proved_end(unsigned axis, const Point& point) {
    std::vector<std::string> bytes;
    for (const ptx::Variable& parameter : kernel_.parameters()) {
      bytes.emplace_back(parameter.bytes, '\0');
    }
    const std::vector<Number> numbers = call_.arguments(point);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const Field& field = call_.fields[i];
      if (field.is_integer() && uses_.fields[i].bounds && !numbers[i]) {
        return std::nullopt;
      }
      const std::int64_t number = numbers[i].value_or(1);
      std::string& parameter = bytes.at(field.parameter);
      for (std::size_t byte = 0;
           byte < std::min(field.bytes, 8U) && field.offset + byte < parameter.size(); ++byte) {
        parameter[field.offset + byte] = static_cast<char>(number >> (8 * byte));
      }
    }
    const auto bound = proof_.bound(axis, bytes);
    return bound ? Number{static_cast<std::int64_t>(bound->end)} : std::nullopt;
  }

  /// How many blocks along the axis touch a buffer, if all later ones do not.
  Number busy_blocks(unsigned axis, const Point& point) {
    const std::vector<Number> arguments = call_.arguments(point);
    Launch launch{1, usual_block()};
    launch.grid[axis] = most_searched_blocks;
    const auto is_busy = [&](std::uint32_t index) {
      Dim3 block{0, 0, 0};
      block[axis] = index;
      return dry_run_.run_block(arguments, launch, block, steps_to_see_work).touches_a_buffer;
    };
    const auto indices = std::views::iota(0U, most_searched_blocks);
    return is_busy(most_searched_blocks - 1)
               ? std::nullopt
               : Number{*std::ranges::partition_point(indices, is_busy)};
  }

  /// `blocks` is the count for each unit of the work's product.
  bool map_axis(unsigned axis, const Work& work, double blocks, gridtune_mapping mapping) {
    AxisPlan& plan = plan_.axes.at(axis);
    const std::int64_t units = AxisPlan{mapping, axis}.span(usual_block());
    const double for_one = blocks * static_cast<double>(units);
    const double whole = std::round(for_one < 1 ? 1 / for_one : for_one);
    if (units == 0 || whole > INT32_MAX ||
        std::abs((for_one < 1 ? whole * for_one : whole / for_one) - 1) > 0.02) {
      return false;
    }
    plan.mapping = mapping;
    plan.side = axis;
    plan.items = for_one < 1 ? static_cast<std::uint32_t>(whole) : 1;
    plan.length = work.product.times({for_one < 1 ? 1 : static_cast<std::int64_t>(whole)});
    plan.variable = work.variable;
    return true;
  }

  bool matches_host(unsigned axis) {
    return std::ranges::all_of(plan_.blocks, [&](const BlockChoice& choice) {
      Point point = choice.values;
      point.insert(call_.usual.begin(), call_.usual.end());
      if (const auto variable = plan_.axes.at(axis).variable;
          variable && !call_.is_known(*variable)) {
        point[*variable] = 8 * std::lcm(plan_.whole_step(axis, point), 4);
      }
      return plan_.agrees_with_host(call_, axis, point, choice.block);
    });
  }

  bool map_by_proof(unsigned axis, gridtune_mapping mapping) {
    const auto work = find_work([&](const Point& point) { return proved_end(axis, point); },
                                call_.usual, candidates());
    const auto units = static_cast<double>(AxisPlan{mapping, axis}.span(usual_block()));
    plan_.axes.at(axis).strides = proof_.axes.at(axis).any_grid;
    return work && map_axis(axis, *work, work->slope / units, mapping);
  }

  /// The usual call, but with a length that fills a few whole blocks.
  [[nodiscard]] Point in_whole_blocks(unsigned axis) const {
    return with_value(call_.usual, plan_.axes.at(axis).variable.value(),
                      8 * std::lcm(plan_.whole_step(axis, call_.usual), 4));
  }

  /// Whether the program runs threads that work past the axis's length, as those of `i <= n` do.
  bool works_past_length(unsigned axis) {
    const AxisPlan& plan = plan_.axes.at(axis);
    if (!plan.variable || plan.strides) {
      return false;
    }
    const std::int64_t span = plan.span(usual_block());
    const auto ends_with_length = [&](const Point& point) {
      const Number blocks = call_.at(call_.site.grid.at(axis), point);
      return blocks && *blocks * span == plan.length.at(point);
    };
    const Point whole = in_whole_blocks(axis);
    return !ends_with_length(whole) &&
           !(call_.is_known(*plan.variable) && ends_with_length(call_.usual)) &&
           busy_blocks(axis, whole) > plan.length.at(whole) / span;
  }

  /// Makes the axis's variable stand for `n + 1` in place of `n`, if the guard ends there. No
  /// length is a product plus a number.
  bool lengthen_to_guard(unsigned axis) {
    const AxisPlan& plan = plan_.axes.at(axis);
    const std::size_t variable = plan.variable.value();
    const Point whole = in_whole_blocks(axis);
    const std::int64_t excess = proved_end(axis, whole).value_or(0) - plan.length.at(whole);
    if (excess <= 0 || plan.items != 1 || plan.length.powers.size() != 1 ||
        excess % plan.length.numerator != 0) {
      return false;
    }
    const std::int64_t added = excess / plan.length.numerator;
    ptx::Values& graph = call_.host.graph();
    const ptx::Value own = call_.host.leaf(variable);
    call_.site = call_.replaced(own, graph.subtract(own, graph.number(added)));
    HostVariable& longer = call_.host.variables[variable];
    longer.name += longer.name.empty() ? "" : "_plus_" + std::to_string(added);
    if (longer.value) {
      *longer.value += added;
    }
    call_.usual.at(variable) += longer.value || !call_.allows(call_.usual) ? added : 0;
    return true;
  }

  void leave_blank(unsigned axis) {
    plan_.knows_grid = false;
    plan_.axes.at(axis) = {};
    plan_.axes.at(axis).unknown_blocks = call_.add_variable({}, 4);
  }

  /// A stride loop that ends in an atomic has no proof, since its sums are rounded in another
  /// order. It shows in that every grid loads the same elements, and stores none.
  bool map_as_reduction(unsigned axis, gridtune_mapping mapping) {
    const auto is_store = [](const Access& access) { return access.event->is(ptx::Action::store); };
    const auto work = axis != 0 || std::ranges::any_of(uses_.accesses, is_store)
                          ? std::nullopt
                          : find_work([&](const Point& point) { return busy_blocks(axis, point); },
                                      call_.usual, candidates());
    if (!work || !map_axis(axis, *work, work->slope, mapping)) {
      return false;
    }
    Point point = call_.usual;
    point[work->variable] = 7 * plan_.whole_step(axis, point);
    std::set<std::uint64_t> checksums;
    for (const std::uint32_t blocks : {1U, 3U, 8U}) {
      const Footprints found =
          dry_run_.run(call_.arguments(point), {blocks, usual_block()}, steps_to_compare_grids);
      checksums.insert(found.has_all_blocks ? found.checksum : blocks);
    }
    return plan_.axes.at(axis).strides = checksums.size() == 1;
  }

  /// Takes the default from the host's grid, for an axis that the kernel itself has mapped.
  bool plan_guarded(unsigned axis, gridtune_mapping mapping, Number host_blocks) {
    AxisPlan& plan = plan_.axes.at(axis);
    const std::size_t variable = plan.variable.value();
    plan.is_guarded = true;
    const VariableSet of_grid = call_.host.variables_in(call_.site.grid.at(axis));
    // A caller that passes a grid beside the size must cover the size, unless the kernel strides.
    if (call_.is_chosen_by_caller(call_.site.grid.at(axis)) &&
        !call_.steering.contains(*of_grid.begin())) {
      plan_.knows_grid = plan_.knows_grid && !plan.strides;
      return true;
    }
    const bool is_fixed = host_blocks && std::ranges::all_of(of_grid, [&](std::size_t each) {
                            return call_.is_known(each) && !plan.length.powers.contains(each);
                          });
    if (plan.strides && is_fixed && axis == 0) {
      plan_.default_grid = static_cast<std::uint32_t>(*host_blocks);
      return true;
    }
    Point large = call_.usual;
    large[variable] <<= 24U;
    if (const Number cap = call_.at(call_.site.grid.at(axis), large);
        plan.strides && axis == 0 && cap > 0 && cap < INT32_MAX &&
        cap < plan.length.at(large) / plan.span(usual_block()) / 2) {
      large[variable] *= 2;
      plan_.default_cap =
          call_.at(call_.site.grid[0], large) == cap ? static_cast<std::uint32_t>(*cap) : 0;
    }
    if (host_blocks && matches_host(axis)) {
      plan.follows_host = !is_fixed;
      return true;
    }
    plan_.default_cap = axis == 0 ? 0 : plan_.default_cap;
    if (host_blocks && (!plan.strides || plan_by_host(axis, mapping))) {
      return plan.strides;
    }
    plan_.knows_grid = false;
    return true;
  }

  /// Of the mappings that give the host's grids, the one with the plainest length is taken.
  bool plan_by_host(unsigned axis, std::optional<gridtune_mapping> only) {
    const auto work =
        find_work([&](const Point& point) { return call_.at(call_.site.grid.at(axis), point); },
                  call_.usual, candidates());
    const AxisPlan before = plan_.axes.at(axis);
    std::optional<AxisPlan> best;
    for (const auto mapping :
         {GRIDTUNE_PER_BLOCK, GRIDTUNE_PER_THREAD, GRIDTUNE_PER_WARP, GRIDTUNE_PER_BLOCK_ROW}) {
      const auto cost = [](const AxisPlan& plan) {
        return std::pair{plan.length.numerator, plan.items};
      };
      const bool is_possible =
          mapping != GRIDTUNE_PER_WARP || usual_block().volume() % warp_size == 0;
      if (work && is_possible && only.value_or(mapping) == mapping &&
          map_axis(axis, *work, work->slope, mapping) && matches_host(axis) &&
          (!best || cost(plan_.axes.at(axis)) < cost(*best))) {
        best = plan_.axes.at(axis);
        best->follows_host = true;
      }
    }
    plan_.axes.at(axis) = best.value_or(before);
    return best.has_value();
  }

  /// The grid is the program's one number, so the size is too.
  void fix_grid(unsigned axis, std::int64_t blocks) {
    AxisPlan& plan = plan_.axes.at(axis);
    plan_.pinned.merge(call_.host.variables_in(call_.site.grid.at(axis)));
    if (const auto mapping = proved_mapping(axis)) {
      plan = {.mapping = *mapping, .side = axis, .block_divides = true};
      plan.length = {blocks * plan.span(usual_block())};
    } else {
      plan = {.items = static_cast<std::uint32_t>(blocks)};
    }
  }

  /// With no launch site and no proof, a guard still shows in which blocks do any work.
  void plan_by_kernel(unsigned axis) {
    AxisPlan& plan = plan_.axes.at(axis);
    const auto mapping = proved_mapping(axis);
    // Without a proof, only the program's own grid will do, if there is a program.
    const auto work = call_.has_site && !mapping
                          ? std::nullopt
                          : find_work([&](const Point& point) { return busy_blocks(axis, point); },
                                      call_.usual, candidates());
    plan_.knows_grid = false;
    if (work && (map_axis(axis, *work, work->slope, mapping.value_or(GRIDTUNE_PER_THREAD)) &&
                 (mapping || plan.length.numerator == 1))) {
      plan.block_divides = mapping.has_value();
    } else if (work && !mapping && map_axis(axis, *work, work->slope, GRIDTUNE_PER_BLOCK)) {
      return;
    } else if (call_.has_site || (!mapping && !plan_.knows_block)) {
      leave_blank(axis);
    } else {
      plan.mapping = mapping.value_or(GRIDTUNE_PER_BLOCK);
      plan.side = axis;
      plan.items = 1;
      plan.block_divides = mapping.has_value();
      plan.variable = call_.add_variable({mapping ? "" : "blocks"}, max_block_threads);
      plan.length = Monomial{}.times({.powers = {{*plan.variable, 1}}});
    }
  }

  void plan_axis(unsigned axis) {
    const ptx::Value grid = call_.site.grid.at(axis);
    const auto mapping = proved_mapping(axis);
    Number blocks = call_.at(grid, call_.usual);
    blocks = blocks > 0 && blocks <= INT32_MAX ? blocks : std::nullopt;
    if (!blocks && !uses_.reads_axis.at(axis) && axis != 0) {
      return;
    }
    if (mapping && (proof_.axes.at(axis).bounds_guard ? map_by_proof(axis, *mapping)
                                                      : map_as_reduction(axis, *mapping))) {
      if (works_past_length(axis) && !lengthen_to_guard(axis)) {
        leave_blank(axis);
        return;
      }
      if (plan_guarded(axis, *mapping, blocks)) {
        return;
      }
    }
    plan_.axes.at(axis) = {};
    if (!blocks) {
      plan_by_kernel(axis);
      if (works_past_length(axis)) {
        leave_blank(axis);
      }
      return;
    }
    // Unless the kernel's block is free along it, a grid must stay as the block changes.
    const auto only = mapping || !plan_.is_proved() ? mapping : GRIDTUNE_PER_BLOCK;
    const VariableSet of_grid = call_.host.variables_in(grid);
    if (plan_by_host(axis, only)) {
      plan_.axes.at(axis).block_divides = mapping.has_value();
    } else if (plan_.block_variable && plan_.blocks.size() > 1 &&
               of_grid.contains(*plan_.block_variable)) {
      plan_.blocks.resize(1);
      plan_axis(axis);
    } else if (std::ranges::all_of(of_grid, [this](auto each) {
                 return call_.is_known(each) || each == plan_.block_variable;
               })) {
      fix_grid(axis, *blocks);
    } else {
      leave_blank(axis);
    }
  }

  KernelCall& call_;
  const ptx::Function& kernel_;
  const ptx::Proof& proof_;
  const KernelUses& uses_;
  DryRun& dry_run_;
  LaunchPlan plan_;
};

}  // namespace

LaunchPlan plan_launch(KernelCall& call, const ptx::Function& kernel, const ptx::Proof& proof,
                       const KernelUses& uses, DryRun& dry_run) {
  return LaunchPlanner{call, kernel, proof, uses, dry_run}.plan();
}

}  // namespace gridtune::cli
