#include "client/cli/init/plan/kernel_call.hpp"

#include <algorithm>
#include <ranges>

namespace gridtune::cli {
namespace {

constexpr std::int64_t usual_threads = 256;
/// Each pair of unknown variables is tried, so there must be few.
constexpr std::size_t most_to_join = 16;

}  // namespace

KernelCall::KernelCall(HostValues& values, const std::vector<LaunchSite>& sites,
                       std::span<const Field> typed, const KernelUses& uses)
    : host(values),
      fields(typed),
      uses_(uses),
      evaluate_(values.graph(), 0, [this](ptx::Value leaf) {
        const std::size_t variable = host.variable_of(leaf).value();
        const auto found = point_->find(variable);
        const HostVariable& known = host.variables[variable];
        return found != point_->end()
                   ? found->second
                   : (takes_known_ || known.is_of_gpu ? known.value : std::nullopt);
      }) {
  host.graph().grant(SIZE_MAX / 4);
  choose_site(sites);
  const bool has_rival = std::ranges::any_of(sites, [this](const LaunchSite& other) {
    return shape(other.block, {}) != shape(site.block, {});
  });
  asks_gpu = std::ranges::any_of(variables_in(deciding_values(site, true)), [this](auto each) {
    return host.variables[each].is_of_gpu && is_known(each);
  });
  apply_equalities();
  simplify_arguments();
  make_quotients_exact();
  steering = variables_in(deciding_values(site, false));
  // A variable cannot be at odds with others if it is the only one.
  if (steering.size() == 1 && !variables_in(site.block).contains(*steering.begin())) {
    host.variables[*steering.begin()].is_lost = false;
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto variable = host.variable_of(site.fields[i]); variable && fields[i].is_bool) {
      host.variables[*variable].is_lost = true;
    }
  }
  choose_usual_values();
  join_factors();
  choose_usual_values();
  forget_truncated_arguments();
  is_block_in_doubt = has_rival && depends_on_unknown_test();
  for (std::size_t i = fields.size(); i-- > 0;) {
    if (const auto variable = host.variable_of(site.fields[i]);
        variable && fields[i].is_integer()) {
      host.variables[*variable].name = fields[i].name;
    }
  }
}

Number KernelCall::at(ptx::Value value, const Point& point) {
  point_ = &point;
  evaluate_.forget();
  return evaluate_(value);
}

bool KernelCall::allows(const LaunchSite& at_site, const Point& point) {
  takes_known_ = false;
  const Number holds = at(at_site.condition, point);
  takes_known_ = true;
  return holds != 0;
}

bool KernelCall::allows(const Point& point) {
  return allows(site, point) &&
         std::ranges::none_of(std::views::iota(0UL, fields.size()),
                              [&](std::size_t i) { return is_truncated(i, point); });
}

/// The host code's casts are not followed, and those to 8 or 16 bits change even usual sizes.
bool KernelCall::is_truncated(std::size_t index, const Point& point) {
  const Field& field = fields[index];
  if (!field.is_integer() || field.is_bool || field.bytes > 2) {
    return false;
  }
  const std::int64_t count = std::int64_t{1} << (8 * field.bytes);
  const std::int64_t least = field.type->name.starts_with('u') ? 0 : -count / 2;
  const Number number = at(site.fields[index], point);
  return number && (*number < least || *number >= least + count);
}

void KernelCall::forget_truncated_arguments() {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (is_truncated(i, usual)) {
      site.fields[i] = host.lost();
      choose_usual_values();
    }
  }
}

std::vector<Number> KernelCall::arguments(const Point& point) {
  std::vector<Number> numbers;
  numbers.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto limit = index_limits.find(i);
    const Number number = at(limit != index_limits.end() ? limit->second : site.fields[i], point);
    numbers.push_back(
        fields[i].is_pointer && limit == index_limits.end() && !is_null(i) ? std::nullopt : number);
  }
  return numbers;
}

Number KernelCall::allocated_bytes(std::size_t field) {
  const Number bytes = at(site.memory[field].bytes, usual);
  return bytes > 0 ? bytes : std::nullopt;
}

std::optional<Dim3> KernelCall::shape(const std::array<ptx::Value, 3>& sides, const Point& point) {
  Dim3 found;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const Number side = at(sides.at(axis), point);
    if (side < 1 || side > INT32_MAX) {
      return std::nullopt;
    }
    found[axis] = static_cast<std::uint32_t>(*side);
  }
  return found;
}

VariableSet KernelCall::variables_in(std::span<const ptx::Value> values) const {
  VariableSet found;
  for (const ptx::Value value : values) {
    found.merge(host.variables_in(value));
  }
  return found;
}

VariableSet KernelCall::bounding_variables() const {
  VariableSet found = variables_in(site.block);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (uses_.fields[i].bounds) {
      found.merge(host.variables_in(site.fields[i]));
    }
  }
  for (const auto& [field, limit] : index_limits) {
    found.merge(host.variables_in(limit));
  }
  return found;
}

std::size_t KernelCall::add_variable(HostVariable variable, std::int64_t usual_value) {
  const std::size_t number = host.variable_of(host.add(std::move(variable))).value();
  used.insert(number);
  usual[number] = usual_value;
  return number;
}

void KernelCall::choose_site(const std::vector<LaunchSite>& sites) {
  std::pair<std::ptrdiff_t, bool> best{PTRDIFF_MAX, true};
  for (const LaunchSite& each : sites) {
    const std::vector<ptx::Value> values = deciding_values(each, true);
    Point known;
    for (const std::size_t variable : variables_in(values)) {
      if (is_known(variable)) {
        known[variable] = *host.variables[variable].value;
      }
    }
    // Of equals, one that the program comes to without any option is better.
    const std::pair cost{
        std::ranges::count_if(values, [this](ptx::Value value) { return !at(value, {}); }),
        at(each.condition, {}) == 0};
    if (cost < best && allows(each, known)) {
      best = cost;
      site = each;
      has_site = true;
    }
  }
  if (!has_site) {
    const ptx::Value lost = host.lost();
    site = {{lost, lost, lost}, {lost, lost, lost}, lost};
    std::ranges::transform(fields, std::back_inserter(site.fields),
                           [this](const Field&) { return host.add({}); });
  }
  site.memory.resize(fields.size());
}

LaunchSite KernelCall::replaced(ptx::Value from, ptx::Value to) const {
  LaunchSite other = site;
  for (const std::span<ptx::Value> values :
       std::initializer_list<std::span<ptx::Value>>{other.grid,
                                                    other.block,
                                                    other.fields,
                                                    other.tested_unseen,
                                                    {&other.shared_bytes, 1},
                                                    {&other.condition, 1}}) {
    for (ptx::Value& value : values) {
      value = host.graph().substitute(value, from, to);
    }
  }
  for (DeviceMemory& memory : other.memory) {
    memory = {host.graph().substitute(memory.bytes, from, to),
              host.graph().substitute(memory.zeroed_bytes, from, to)};
  }
  return other;
}

std::vector<ptx::Value> KernelCall::deciding_values(const LaunchSite& of, bool with_launch) const {
  std::vector<ptx::Value> values;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].is_integer() && uses_.fields[i].steers) {
      values.push_back(of.fields[i]);
    }
  }
  if (with_launch) {
    values.insert(values.end(), of.grid.begin(), of.grid.end());
    values.insert(values.end(), of.block.begin(), of.block.end());
    values.push_back(of.shared_bytes);
  }
  return values;
}

/// An input that the host code checks to equal something else is that. If it checks a quotient
/// of two inputs, the division is taken to be exact.
void KernelCall::apply_equalities() {
  ptx::Values& graph = host.graph();
  const auto applies = [&](ptx::Value test) {
    if (graph[test].kind != ptx::Kind::equal || !graph.implies(site.condition, graph.test(test))) {
      return false;
    }
    for (const std::size_t side : {1, 0}) {
      const ptx::Value own = graph[test][side];
      const ptx::Value other = graph[test][1 - side];
      if (const ptx::Node& node = graph[own];
          node.kind == ptx::Kind::quotient && graph.constant(other) > 0 && node[0] != node[1] &&
          is_chosen_by_caller(node[0]) && is_chosen_by_caller(node[1])) {
        site = replaced(own, other);
        site = replaced(node[0], graph.multiply(other, node[1]));
        return true;
      }
      const auto input = host.variable_of(own);
      const VariableSet parts = host.variables_in(other);
      const auto is_lost = [this](std::size_t each) { return host.variables[each].is_lost; };
      if (input && !is_known(*input) && host.variables[*input].choices.empty() &&
          !parts.contains(*input) && std::ranges::none_of(parts, is_lost)) {
        site = replaced(own, other);
        return true;
      }
    }
    return false;
  };
  while (std::ranges::any_of(graph.tests(site.condition), applies)) {
  }
}

/// An argument becomes a variable of its own, if nothing else needs what it is made of.
void KernelCall::simplify_arguments() {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const ptx::Value value = site.fields[i];
    if (!fields[i].is_integer() || !uses_.fields[i].steers) {
      continue;
    }
    const ptx::Node& node = host.graph()[value];
    if (const auto known = host.graph().constant(value)) {
      site.fields[i] = known > 1 ? host.add({.value = known}) : value;
    } else if (const Number computed = at(value, {});
               !host.variable_of(value) && computed.value_or(2) > 1) {
      const VariableSet parts =
          host.variables_in(node.kind == ptx::Kind::quotient && !computed ? node[0] : value);
      const bool is_lost = std::ranges::any_of(parts, [this](auto part) {
        return host.variables[part].is_lost || !host.variables[part].choices.empty();
      });
      const LaunchSite other = replaced(value, host.add({.value = computed, .is_lost = is_lost}));
      const VariableSet left = variables_in(deciding_values(other, true));
      site = std::ranges::none_of(parts, [&left](auto part) { return left.contains(part); }) ? other
                                                                                             : site;
    }
  }
  // The rows of a tensor are its elements over its columns.
  for (unsigned axis = 0; axis < 3; ++axis) {
    const ptx::Node& node = host.graph()[site.grid.at(axis)];
    if (node.kind == ptx::Kind::quotient && is_chosen_by_caller(node[0]) &&
        !host.graph().constant(node[1])) {
      const std::size_t whole = host.variable_of(node[0]).value();
      const LaunchSite other = replaced(site.grid.at(axis), host.add({}));
      site = variables_in(deciding_values(other, true)).contains(whole) ? site : other;
    }
  }
}

/// If an argument is one of the caller's dimensions over another, as a head's width is the channels
/// over the heads, the first becomes their product.
void KernelCall::make_quotients_exact() {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const ptx::Node& node = host.graph()[site.fields[i]];
    if (uses_.fields[i].steers && node.kind == ptx::Kind::quotient && node[0] != node[1] &&
        is_chosen_by_caller(node[0]) && is_chosen_by_caller(node[1])) {
      const ptx::Value quotient = host.add({});
      site = replaced(site.fields[i], quotient);
      site = replaced(node[0], host.graph().multiply(quotient, node[1]));
    }
  }
}

bool KernelCall::is_chosen_by_caller(ptx::Value value) const {
  const auto number = host.variable_of(value);
  return number && !is_known(*number) && !host.variables[*number].is_lost &&
         host.variables[*number].choices.empty();
}

/// Whether the way to the launch tests one of its variables against a value that is not known, such
/// as the GPU's count of SMs.
bool KernelCall::depends_on_unknown_test() const {
  return std::ranges::any_of(host.graph().tests(site.condition), [this](ptx::Value test) {
    const VariableSet tested = host.variables_in(test);
    return std::ranges::any_of(tested, [this](auto each) { return used.contains(each); }) &&
           std::ranges::any_of(
               tested, [this](auto each) { return !used.contains(each) && !is_known(each); });
  });
}

/// Unknown variables of which only the product matters become one.
void KernelCall::join_factors() {
  const auto outcome = [this](const Point& point) {
    std::vector<Number> numbers;
    std::ranges::transform(deciding_values(site, true), std::back_inserter(numbers),
                           [&](ptx::Value value) { return at(value, point); });
    return numbers;
  };
  std::vector<std::size_t> open;
  std::ranges::copy_if(used, std::back_inserter(open), [this](std::size_t each) {
    return usual.contains(each) && !is_known(each);
  });
  for (std::size_t second = open.size(); second-- > 0 && open.size() <= most_to_join;) {
    for (const std::size_t first : std::span{open}.first(second)) {
      const auto with = [&](std::int64_t a, std::int64_t b) {
        Point point = usual;
        point[first] = a;
        point[open[second]] = b;
        return outcome(point);
      };
      if (with(37, 1031) == with(38147, 1) && with(1031, 37) == with(38147, 1) &&
          with(5, 3) == with(15, 1) && with(38147, 1) != with(1, 1)) {
        site = replaced(host.leaf(open[second]), ptx::one);
        host.variables[first].name.clear();
        break;
      }
    }
  }
}

void KernelCall::choose_usual_values() {
  steering = variables_in(deciding_values(site, false));
  used = variables_in(deciding_values(site, true));
  const VariableSet of_block = variables_in(site.block);
  std::vector<std::size_t> open;
  usual.clear();
  for (const std::size_t each : used) {
    HostVariable& variable = host.variables[each];
    if (!variable.choices.empty() && !of_block.contains(each)) {
      variable.value = variable.choices.front();
    }
    if (variable.value) {
      usual[each] = *variable.value;
    } else if (!variable.choices.empty()) {
      usual[each] = std::ranges::min(variable.choices, {},
                                     [](auto n) { return std::abs(n - usual_threads); });
    } else if (of_block.contains(each) && !steering.contains(each) && !variable.is_lost) {
      usual[each] = usual_threads;
    } else if (!variable.is_lost) {
      open.push_back(each);
    }
  }
  // Their product must stay well within 32 bits.
  const std::int64_t first = open.size() <= 2 ? 1024 : (open.size() == 3 ? 128 : 8);
  std::ranges::for_each(open, [&](std::size_t each) { usual[each] = first; });
  usual = accepted_near(usual, open).value_or(usual);
}

/// Tries other values for one variable at a time, and then for all that are open.
std::optional<Point> KernelCall::accepted_near(const Point& wanted,
                                               std::span<const std::size_t> open) {
  const std::vector<std::int64_t> others{4096, 1024, 256, 64, 32, 16, 8, 4, 2, 1};
  std::vector<Point> points{wanted};
  for (const auto& [variable, value] : wanted) {
    const bool is_open = std::ranges::count(open, variable) != 0;
    for (const std::int64_t other : is_open ? others : host.variables[variable].choices) {
      points.emplace_back(wanted)[variable] = is_known(variable) ? value : other;
    }
  }
  for (const std::int64_t other : others) {
    Point& all = points.emplace_back(wanted);
    std::ranges::for_each(open, [&](std::size_t each) { all[each] = other; });
  }
  const auto found = std::ranges::find_if(points, [this](const Point& point) {
    return allows(point) && shape(site.block, point).value_or(1).volume() <= max_block_threads &&
           std::ranges::none_of(site.grid, [&](ptx::Value side) { return at(side, point) == 0; });
  });
  return found != points.end() ? std::optional{*found} : std::nullopt;
}

}  // namespace gridtune::cli
