#include "client/cli/init/plan/sizes.hpp"

#include <algorithm>
#include <numeric>

namespace gridtune::cli {
namespace {

constexpr std::int64_t steps_for_a_check = 200'000;
constexpr std::int64_t steps_to_see_buffers = 20'000;
/// No GPU has room for more, so no limit is needed beyond it.
constexpr std::int64_t most_bytes_checked = std::int64_t{1} << 38;
/// Enough to leave any L2 cache behind, and quick to fill.
constexpr std::int64_t most_bytes_tuned = 512 << 20;
constexpr std::int64_t example_row = 512;
constexpr std::int64_t shortest_tuned = 1 << 10;
constexpr std::int64_t longest_tuned = 1 << 24;

std::int64_t total_bytes(const Lengths& lengths, const Point& point) {
  std::int64_t total = 0;
  for (const auto& bytes : lengths.bytes) {
    total += bytes ? bytes->at(point) : 0;
  }
  return total;
}

/// A row is made long enough to be worth a block's work, if the host code agrees.
void choose_example(KernelCall& call, const Lengths& lengths, const LaunchPlan& plan,
                    std::size_t variable) {
  const Dim3 block = plan.blocks.front().block;
  const Point longer = with_value(call.usual, variable, example_row);
  if (!plan.pinned.contains(variable) && call.allows(longer) &&
      call.shape(call.site.block, longer) == block &&
      plan.launch(longer, block) == plan.launch(call.usual, block) &&
      total_bytes(lengths, longer) <= most_bytes_tuned / 4) {
    call.usual = longer;
  }
  call.host.variables[variable].value = call.usual.at(variable);
  call.examples.insert(variable);
}

/// Whether a length is like `rows * variable - variable + columns`. The variable is then the
/// distance between rows, which the caller must keep in line with their width.
bool is_a_pitch(const Lengths& lengths, std::size_t variable) {
  const auto has_it = [variable](const Monomial& term) { return term.powers.contains(variable); };
  return std::ranges::any_of(lengths.bytes, [&](const std::optional<Polynomial>& bytes) {
    return bytes && !std::ranges::all_of(bytes->terms, has_it) &&
           std::ranges::any_of(
               bytes->terms,
               [&](const Monomial& term) { return term.numerator < 0 && has_it(term); }) &&
           std::ranges::any_of(bytes->terms, [&](const Monomial& term) {
             return term.numerator > 0 && has_it(term);
           });
  });
}

/// Whether the blocks past this dimension's end leave a buffer alone. It is then tied to the size
/// in a way that only the caller knows, and cannot be chosen apart from it.
bool ends_work_along_an_axis(KernelCall& call, DryRun& dry_run, const LaunchPlan& plan,
                             std::size_t variable) {
  const Dim3 block = plan.blocks.front().block;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto size = plan.axes.at(axis).variable;
    if (!size || call.is_known(*size) || plan.axes.at(axis).mapping == GRIDTUNE_UNMAPPED) {
      continue;
    }
    const Point longer = with_value(
        call.usual, *size, 4 * std::max(plan.whole_step(axis, call.usual), call.usual.at(*size)));
    const auto launch = plan.launch(longer, block);
    if (!launch) {
      continue;
    }
    const auto touched = [&](std::uint32_t index, std::int64_t value) {
      Dim3 at{0, 0, 0};
      at[axis] = index;
      return dry_run
          .run_block(call.arguments(with_value(longer, variable, value)), *launch, at,
                     steps_to_see_buffers)
          .fields;
    };
    const std::uint32_t last = launch->grid[axis] - 1;
    const auto of_first = touched(0, call.usual.at(variable));
    const auto of_last = touched(last, call.usual.at(variable));
    const auto if_as_long = touched(last, plan.axes.at(axis).length.at(longer));
    for (std::size_t i = 0; i < of_first.size(); ++i) {
      if (of_first[i].end != 0 && of_last[i].end == 0 && if_as_long[i].end != 0) {
        return true;
      }
    }
  }
  return false;
}

class SizeLimiter {
 public:
  SizeLimiter(KernelCall& call, DryRun& dry_run, Lengths& lengths, LaunchPlan& plan)
      : call_(call), dry_run_(dry_run), lengths_(lengths), plan_(plan) {}

  void limit() {
    if (const auto launch = plan_.launch(call_.usual, plan_.blocks.front().block)) {
      const Footprints found = run(call_.usual, *launch);
      lengths_.usual.overruns_array = found.overruns_array;
      lengths_.usual.dynamic_shared_bytes = found.dynamic_shared_bytes;
    }
    if (!plan_.knows_block && !plan_.is_proved()) {
      drop_lengths_of_block();
    }
    if (!plan_.is_proved()) {
      const Dim3 usual = plan_.blocks.front().block;
      std::erase_if(plan_.blocks, [&](const BlockChoice& choice) {
        return choice.block != usual && !holds(call_.usual, choice, true);
      });
    }
    // A guard such as `i > n` lets one thread too many through, unless the block divides the size.
    // A further block of the host's is then not idle.
    if (plan_.is_proved() && !holds(call_.usual)) {
      for (AxisPlan& axis : plan_.axes) {
        axis.block_divides = std::exchange(axis.is_guarded, false) || axis.block_divides;
      }
    }
    const bool is_the_programs =
        std::ranges::all_of(call_.steering, [this](auto each) { return call_.is_known(each); });
    plan_.knows_a_size =
        holds(call_.usual) && !lengths_.usual.traps &&
        (is_the_programs || (!lengths_.usual.faults && !lengths_.usual.overruns_array));
    keep_values_of_unseen_tests();
    for (unsigned axis = 0; axis < 3 && plan_.knows_a_size; ++axis) {
      if (!plan_.axes.at(axis).is_frozen()) {
        limit_axis(axis);
      }
    }
  }

 private:
  Footprints run(const Point& point, const Launch& launch) {
    return dry_run_.run(call_.arguments(point), launch, steps_for_a_check, OwnArrays::checked);
  }

  /// Such a test is not followed, so only the program's own value is known to pass it.
  void keep_values_of_unseen_tests() {
    const VariableSet tested = call_.variables_in(call_.site.tested_unseen);
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (const auto variable = plan_.axes.at(axis).variable;
          variable && tested.contains(*variable)) {
        plan_.freeze(axis, call_.usual);
        plan_.knows_a_size = plan_.knows_a_size && call_.is_known(*variable);
      }
    }
  }

  void drop_lengths_of_block() {
    Dim3 other = plan_.blocks.front().block;
    other.x = std::max(other.x / 2, 1U);
    const auto launch = plan_.launch(call_.usual, other);
    const Footprints found =
        launch ? dry_run_.run(call_.arguments(call_.usual), *launch, steps_for_the_usual_call)
               : Footprints{};
    for (std::size_t i = 0; i < lengths_.bytes.size(); ++i) {
      if (!found.has_ends || found.fields[i].end != lengths_.usual.fields[i].end) {
        lengths_.bytes[i].reset();
      }
    }
  }

  bool arguments_fit(const Point& point) {
    const std::vector<Number> numbers = call_.arguments(point);
    const std::vector<Number> usual = call_.arguments(call_.usual);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (const Field& field = call_.fields[i];
          field.is_integer() && field.bytes < 8 && numbers[i] != usual[i] && numbers[i] &&
          (*numbers[i] >> ((8 * field.bytes) - 1) != 0 && usual[i] >= 0)) {
        return false;
      }
    }
    return true;
  }

  bool host_agrees(const Point& point, const BlockChoice& choice) {
    const auto block = call_.shape(call_.site.block, point);
    const Number shared = call_.at(call_.site.shared_bytes, point);
    bool agrees = call_.allows(point) && (!block || block == choice.block) &&
                  (!shared || !lengths_.shared_bytes || shared == lengths_.shared_bytes->at(point));
    for (unsigned axis = 0; axis < 3; ++axis) {
      agrees = agrees && (!plan_.axes.at(axis).follows_host ||
                          plan_.agrees_with_host(call_, axis, point, choice.block));
    }
    return agrees;
  }

  /// With `is_tight`, the block must also reach as far as the usual one does: an output for each
  /// block has another meaning under another block.
  bool holds(const Point& given, const BlockChoice& choice, bool is_tight = false) {
    Point point = choice.values;
    point.insert(given.begin(), given.end());
    const bool is_of_host = !plan_.is_proved() || choice.block == plan_.blocks.front().block;
    const auto launch = plan_.launch(point, choice.block);
    for (const AxisPlan& axis : plan_.axes) {
      if (axis.block_divides && axis.length.at(point) % axis.span(choice.block) != 0) {
        return !is_of_host;
      }
    }
    if (!launch || (is_of_host && !host_agrees(point, choice))) {
      return !launch && !is_of_host;
    }
    if (!arguments_fit(point)) {
      return false;
    }
    const Footprints found = run(point, *launch);
    const Footprints& usual = lengths_.usual;
    bool fits = !dry_run_.is_spent() && (!found.faults || usual.faults) &&
                (!found.overruns_array || usual.overruns_array);
    if (const auto& shared = lengths_.shared_bytes;
        shared && usual.dynamic_shared_bytes <= shared->at(call_.usual)) {
      fits = fits && found.dynamic_shared_bytes <= shared->at(point);
    }
    for (std::size_t i = 0; i < found.fields.size(); ++i) {
      const Footprint& each = found.fields[i];
      const auto& bytes = lengths_.bytes[i];
      fits = fits && (!bytes || bytes->at(point) > 0 || bytes->at(call_.usual) == 0);
      fits = fits &&
             (!bytes || (!each.starts_early && !each.is_unbounded && each.end <= bytes->at(point) &&
                         (!is_tight || !found.has_ends || each.end >= usual.fields[i].end)));
    }
    return fits;
  }

  /// A listed block is checked at both ends of the list, since that is where sizes go wrong.
  bool holds(const Point& point) {
    const auto [least, most] =
        std::ranges::minmax(plan_.blocks, {}, [](auto& each) { return each.block.volume(); });
    const std::array ends{plan_.blocks.front().block, least.block, most.block};
    return std::ranges::all_of(plan_.blocks, [&](const BlockChoice& choice) {
      return (!plan_.is_proved() && std::ranges::count(ends, choice.block) == 0) ||
             holds(point, choice);
    });
  }

  void limit_axis(unsigned index) {
    AxisPlan& axis = plan_.axes.at(index);
    const std::int64_t usual = call_.usual.at(*axis.variable);
    const auto at = [&](std::int64_t value) {
      return with_value(call_.usual, *axis.variable, value);
    };
    const auto holds_at = [&](std::int64_t value) { return value > 0 && holds(at(value)); };
    const auto is_allowed = [&](std::int64_t value) {
      return value > 0 && host_agrees(at(value), plan_.blocks.front());
    };
    // Of the two neighbours, one may lie past a limit of the host's.
    const auto is_a_step = [&](std::int64_t step) {
      const std::array sides{usual - step, usual + step};
      return usual % step == 0 && std::ranges::any_of(sides, is_allowed) &&
             std::ranges::all_of(sides, [&](std::int64_t value) {
               return holds_at(value) ||
                      (!is_allowed(value) && !is_allowed(value + (2 * (value - usual))) &&
                       !is_allowed(value < usual ? usual / 2 : 2 * usual));
             });
    };
    std::int64_t step = axis.block_divides ? plan_.whole_step(index, call_.usual) : 1;
    while (step < usual && !is_a_step(step)) {
      step = usual % (2 * step) == 0 ? 2 * step : usual;
    }
    if (step >= usual && !is_a_step(step)) {
      plan_.freeze(index, call_.usual);
      return;
    }
    axis.multiple = step;
    axis.least = usual;
    for (std::int64_t value = usual / step / 2;
         holds_at(value * step) && holds_at((value + 1) * step); value /= 2) {
      axis.least = value * step;
    }
    axis.least = axis.least == step ? 0 : axis.least;
    for (axis.most = usual; holds_at(2 * axis.most); axis.most *= 2) {
      if (total_bytes(lengths_, at(axis.most)) > most_bytes_checked ||
          axis.most > most_bytes_checked) {
        axis.most = 0;
        break;
      }
    }
    if (axis.is_frozen()) {
      plan_.freeze(index, call_.usual);
    }
  }

  KernelCall& call_;
  DryRun& dry_run_;
  Lengths& lengths_;
  LaunchPlan& plan_;
};

}  // namespace

VariableSet add_dimensions(KernelCall& call, DryRun& dry_run, const Lengths& lengths,
                           LaunchPlan& plan) {
  const VariableSet bounds = call.bounding_variables();
  VariableSet unknown;
  for (const std::size_t variable : call.used) {
    if (call.is_known(variable) || variable == plan.block_variable ||
        std::ranges::count(plan.axes, variable, &AxisPlan::variable) != 0) {
      continue;
    }
    const bool is_factor = plan.has_factor(variable);
    auto* const spare = std::ranges::find_if(plan.axes, [](const AxisPlan& axis) {
      return axis.mapping == GRIDTUNE_UNMAPPED && !axis.variable;
    });
    if (!is_factor && (!call.steering.contains(variable) || !bounds.contains(variable) ||
                       !lengths.uses(variable) || is_a_pitch(lengths, variable) ||
                       ends_work_along_an_axis(call, dry_run, plan, variable))) {
      unknown.insert(variable);
      plan.pinned.erase(variable);
      continue;
    }
    if (spare == plan.axes.end()) {
      choose_example(call, lengths, plan, variable);
      continue;
    }
    spare->variable = variable;
    spare->length = {.powers = {{variable, 1}}};
    // One axis cannot be declared a multiple of another.
    spare->least = spare->most =
        is_factor || plan.pinned.contains(variable) ? call.usual.at(variable) : 0;
  }
  // A fixed grid that no dimension has taken is itself the size.
  for (AxisPlan& axis : plan.axes) {
    if (axis.mapping == GRIDTUNE_UNMAPPED && !axis.variable && axis.items > 1) {
      axis = {.mapping = GRIDTUNE_PER_BLOCK, .length = {axis.items}};
    }
  }
  return unknown;
}

void limit_sizes(KernelCall& call, DryRun& dry_run, Lengths& lengths, LaunchPlan& plan) {
  SizeLimiter{call, dry_run, lengths, plan}.limit();
}

std::pair<Point, Point> sizes_to_tune(const KernelCall& call, const Lengths& lengths,
                                      const LaunchPlan& plan) {
  std::vector<const AxisPlan*> open;
  for (const AxisPlan& axis : plan.axes) {
    if (!axis.is_frozen() && !call.is_known(*axis.variable)) {
      open.push_back(&axis);
    }
  }
  std::ranges::stable_partition(open,
                                [](auto* axis) { return axis->mapping != GRIDTUNE_UNMAPPED; });
  Point largest = call.usual;
  if (open.empty()) {
    return {largest, largest};
  }
  const AxisPlan& axis = *open.front();
  const std::int64_t span = axis.span(plan.blocks.front().block);
  const auto halve_while = [&axis](Point& point, const std::function<bool()>& is_too_large) {
    for (std::int64_t& value = point[*axis.variable];
         value % (2 * axis.multiple) == 0 && value / 2 >= axis.least && is_too_large();) {
      value /= 2;
    }
  };
  for (std::int64_t& value = largest[*axis.variable];
       (span != 0 ? axis.length.at(largest) / span < longest_tuned / 256 : open.size() == 1) &&
       axis.length.at(largest) < longest_tuned && (axis.most == 0 || value < axis.most);) {
    value *= 2;
  }
  // The work of other dimensions may be far more than their bytes.
  const std::int64_t most_bytes = most_bytes_tuned / (open.size() == 1 ? 1 : 4);
  halve_while(largest, [&] { return total_bytes(lengths, largest) > most_bytes; });
  Point smallest = largest;
  halve_while(smallest, [&] { return axis.length.at(smallest) > shortest_tuned; });
  return {smallest, largest};
}

}  // namespace gridtune::cli
