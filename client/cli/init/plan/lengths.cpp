#include "client/cli/init/plan/lengths.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace gridtune::cli {
namespace {

constexpr std::int64_t steps_for_a_small_call = 1'500'000;
constexpr std::int64_t steps_for_all_blocks = 12'000'000;

/// In a small call, the most that a variable may be, by whether its usual value is below a warp.
struct Scale {
  std::int64_t large;
  std::int64_t small;
};
constexpr Scale whole{4096, 4096};

/// Fractions in several terms are a chance fit to what a division rounds.
bool is_chance_fit(const Polynomial& fitted) {
  return fitted.terms.size() > 1 && std::ranges::any_of(fitted.terms, &Monomial::divides);
}

class LengthFitter {
 public:
  LengthFitter(KernelCall& call, const KernelUses& uses, LaunchPlan& plan, DryRun& dry_run)
      : call_(call), uses_(uses), plan_(plan), dry_run_(dry_run) {}

  Lengths fit() {
    const std::size_t count = call_.fields.size();
    found_ = {.bytes = std::vector<std::optional<Polynomial>>(count),
              .is_partly_written = std::vector<bool>(count)};
    found_.usual = run(call_.usual, steps_for_the_usual_call);
    settle_doubts();
    // A kernel may need its dimensions to be multiples of a vector, a warp or a tile, and of a
    // small one, as the channels are of the heads.
    for (const bool wants_monomial : {true, false}) {
      for (const Scale scale :
           std::initializer_list<Scale>{{4, 4}, {32, 2}, {32, 32}, {256, 256}, whole}) {
        if (!wants_monomial || scale.large <= warp_size) {
          fit_around(varied(true), scale, wants_monomial);
        }
      }
    }
    if (lacks_any() && fit_around(varied(false), whole, false)) {
      std::ranges::copy_if(
          call_.used, std::inserter(plan_.pinned, plan_.pinned.end()),
          [this](std::size_t each) { return call_.is_known(each) && !is_of_an_axis(each); });
    }
    if (lacks_any() &&
        std::ranges::all_of(varied(true), [this](auto each) { return call_.is_known(each); })) {
      take_the_programs_own();
    }
    fit_shared_bytes();
    return found_;
  }

 private:
  Footprints run(const Point& point, std::int64_t most_steps) {
    const auto launch = plan_.launch(point, plan_.blocks.front().block);
    return launch ? dry_run_.run(call_.arguments(point), *launch, most_steps)
                  : Footprints{.fields = std::vector<Footprint>(call_.fields.size())};
  }

  /// What only a few blocks touch is found by running them all, if that can be afforded.
  void settle_doubts() {
    const auto is_unseen = [](const Footprint& each) {
      return each.is_end_in_doubt && !each.is_unbounded;
    };
    if (std::ranges::any_of(found_.usual.fields, is_unseen)) {
      const Launch launch = plan_.launch(call_.usual, plan_.blocks.front().block).value();
      const Footprints all =
          dry_run_.run_all(call_.arguments(call_.usual), launch, steps_for_all_blocks);
      runs_[call_.usual] = found_.usual = all.has_all_blocks ? all : found_.usual;
    }
  }

  const Footprints& small_run(const Point& point) {
    const auto known = runs_.find(point);
    return known != runs_.end() ? known->second : runs_[point] = run(point, steps_for_a_small_call);
  }

  [[nodiscard]] bool lacks(std::size_t field) const {
    const Footprint& usual = found_.usual.fields[field];
    return call_.fields[field].is_pointer && !found_.bytes[field] && !usual.is_unbounded &&
           !usual.starts_early;
  }

  [[nodiscard]] bool lacks_any() const {
    return std::ranges::any_of(std::views::iota(0UL, call_.fields.size()),
                               [this](auto i) { return lacks(i); });
  }

  [[nodiscard]] bool is_of_an_axis(std::size_t variable) const {
    return std::ranges::count(plan_.axes, variable, &AxisPlan::variable) != 0;
  }

  [[nodiscard]] VariableSet varied(bool with_known) const {
    const VariableSet of_block = call_.variables_in(call_.site.block);
    VariableSet found;
    for (const auto& [variable, value] : call_.usual) {
      const bool is_of_block = variable == plan_.block_variable ||
                               (of_block.contains(variable) && !call_.steering.contains(variable));
      if (value > 0 && !is_of_block && !plan_.pinned.contains(variable) &&
          (with_known || !call_.is_known(variable) || is_of_an_axis(variable))) {
        found.insert(variable);
      }
    }
    return found;
  }

  /// Returns whether it has found any.
  bool fit_around(const VariableSet& variables, Scale scale, bool wants_monomial) {
    Point base = call_.usual;
    for (const std::size_t variable : variables) {
      base[variable] =
          std::min(base[variable], base[variable] < warp_size ? scale.small : scale.large);
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (const auto variable = plan_.axes.at(axis).variable;
          variable && variables.contains(*variable)) {
        base[*variable] = std::lcm(std::clamp<std::int64_t>(base[*variable] / 4, 1, 64) * 4,
                                   plan_.whole_step(axis, base));
      }
    }
    bool has_found = false;
    for (std::size_t i = 0; i < call_.fields.size(); ++i) {
      const auto end = [&](const Point& point) {
        const Footprints& all = small_run(point);
        const bool is_sound = all.has_ends && !all.faults && !all.fields[i].is_unbounded &&
                              !all.fields[i].is_end_in_doubt;
        return is_sound ? Number{all.fields[i].end} : std::nullopt;
      };
      const auto fitted = lacks(i) && !uses_.fields[i].is_unfollowed
                              ? fit_polynomial(end, base, variables, wants_monomial)
                              : std::nullopt;
      const std::int64_t seen = found_.usual.fields[i].end;
      const std::int64_t given = fitted ? fitted->at(call_.usual) : -1;
      if (given == 0 && found_.usual.fields[i].is_end_in_doubt) {
        continue;
      }
      if (given >= seen && (given <= 2 * seen || !found_.usual.has_all_blocks) &&
          !is_chance_fit(*fitted)) {
        found_.bytes[i] = fitted;
        found_.is_partly_written[i] = is_partly_written(small_run(base), i);
        has_found = true;
      }
    }
    return has_found;
  }

  static bool is_partly_written(const Footprints& all, std::size_t field) {
    return all.has_all_blocks && all.fields[field].stored_bytes < all.fields[field].end * 3 / 4;
  }

  /// That is what the usual call touches, or its allocation if a dry run cannot tell.
  void take_the_programs_own() {
    const Footprints& usual = found_.usual;
    for (std::size_t i = 0; i < call_.fields.size(); ++i) {
      const bool is_seen =
          usual.has_ends && !uses_.fields[i].is_unfollowed && !usual.fields[i].is_end_in_doubt;
      const Number allocated = call_.allocated_bytes(i);
      const Number bytes =
          is_seen && (usual.has_all_blocks || !allocated) ? usual.fields[i].end : allocated;
      if (lacks(i) && bytes >= usual.fields[i].end) {
        found_.bytes[i] = {{Monomial{*bytes}}};
        found_.is_partly_written[i] = !is_seen || is_partly_written(usual, i);
        plan_.pinned.merge(varied(true));
      }
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (const auto variable = plan_.axes.at(axis).variable;
          variable && plan_.pinned.contains(*variable)) {
        plan_.freeze(axis, call_.usual);
      }
    }
  }

  void fit_shared_bytes() {
    const ptx::Value bytes = call_.site.shared_bytes;
    const Number usual = call_.at(bytes, call_.usual);
    VariableSet variables = call_.host.variables_in(bytes);
    std::erase_if(variables, [this](std::size_t each) {
      return plan_.pinned.contains(each) ||
             (each == plan_.block_variable && plan_.blocks.size() == 1);
    });
    if (usual) {
      found_.shared_bytes =
          fit_polynomial([&](const Point& point) { return call_.at(bytes, point); }, call_.usual,
                         variables, false);
    }
    const bool are_known = std::ranges::all_of(
        variables, [this](auto each) { return call_.is_known(each) && !is_of_an_axis(each); });
    if (usual && (!found_.shared_bytes || (are_known && is_chance_fit(*found_.shared_bytes)))) {
      found_.shared_bytes = {{Monomial{*usual}}};
      std::ranges::copy_if(
          variables, std::inserter(plan_.pinned, plan_.pinned.end()),
          [this](std::size_t each) { return call_.is_known(each) && !is_of_an_axis(each); });
    }
  }

  KernelCall& call_;
  const KernelUses& uses_;
  LaunchPlan& plan_;
  DryRun& dry_run_;
  std::map<Point, Footprints> runs_;
  Lengths found_;
};

}  // namespace

bool Lengths::uses(std::size_t variable) const {
  return std::ranges::any_of(bytes,
                             [variable](auto& each) { return each && each->uses(variable); });
}

Lengths find_lengths(KernelCall& call, const KernelUses& uses, LaunchPlan& plan, DryRun& dry_run) {
  return LengthFitter{call, uses, plan, dry_run}.fit();
}

}  // namespace gridtune::cli
