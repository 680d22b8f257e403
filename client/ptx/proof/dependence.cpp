#include "client/ptx/proof/dependence.hpp"

#include <algorithm>

#include "client/ptx/proof/closed_forms.hpp"

namespace gridtune::ptx {
namespace {

/// Says how a sum uses a coordinate of the block's shape. Returns nothing if it does so only inside
/// one of its terms.
std::string shape_use(Values& values, Value sum, unsigned axis) {
  const auto get = [&](Coordinate which) { return values.coordinate(which, axis); };
  const char letter = axis_letter(axis);
  const std::int64_t of_index = values.coefficient(sum, get(Coordinate::index));
  const std::int64_t of_block = values.coefficient(sum, get(Coordinate::block_index));
  if (of_index > 0 && of_block / of_index > 1) {
    return fmt::format("it multiplies blockIdx.{0} by {1}, and not by blockDim.{0}", letter,
                       of_block / of_index);
  }
  std::string_view name;
  for (const Term& term : values.terms(sum)) {
    const Terms factors = values.factors(term.value);
    const auto has = [&](Coordinate which) {
      return std::ranges::count(factors, get(which), &Term::value) != 0;
    };
    if (has(Coordinate::block_index) && has(Coordinate::block_size) && term.coefficient < 0) {
      name = name.empty() ? "threadIdx" : name;
    } else if (has(Coordinate::block_index)) {
      name = "blockIdx";
    } else if (name.empty() && (has(Coordinate::block_size) || has(Coordinate::grid_size))) {
      return fmt::format("it uses {}.{} outside the global index and the total number of threads",
                         has(Coordinate::block_size) ? "blockDim" : "gridDim", letter);
    }
  }
  return name.empty() ? "" : fmt::format("it uses {}.{} outside the global index", name, letter);
}

Obstacle blame_shape(Values& values, Value value, unsigned axis, Place place) {
  for (;;) {
    if (std::string text = shape_use(values, value, axis); !text.empty()) {
      return {std::move(text), place};
    }
    const Node& node = values[value];
    place = node.kind == Kind::decision ? place : node.origin;
    value = std::ranges::find_if(node.operands, [&](const Term& operand) {
              return values.has(operand.value, leaf::shape(axis));
            })->value;
  }
}

/// `form` gives each value in the form that is to be looked at.
Dependence dependence_of(const Execution& execution, const std::function<Value(Value)>& form) {
  Values& values = *execution.values;
  Dependence found;
  Values::Seen seen;
  const auto note = [&](Value value, Place place) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (!found.on_shape.at(axis) && values.has(value, leaf::shape(axis))) {
        found.on_shape.at(axis) = blame_shape(values, value, axis, place);
      }
      if (!found.on_total.at(axis) && values.has(value, leaf::total(axis))) {
        found.on_total.at(axis) = place;
      }
      found.on_any.at(axis) =
          found.on_any.at(axis) ||
          values.has(value, leaf::index(axis) | leaf::total(axis) | leaf::shape(axis));
    }
  };
  const auto add = [&](Value root, Place place) {
    for (std::vector<std::pair<Value, Place>> open{{root, place}}; !open.empty();) {
      const Value value = form(open.back().first);
      note(value, open.back().second);
      open.pop_back();
      values.walk(value, seen, [&](Value each) {
        const Node& node = values[each];
        const bool is_of_a_loop = node.kind == Kind::carried || node.kind == Kind::counter;
        for (const Term& operand : is_of_a_loop ? node.operands : Terms{}) {
          open.emplace_back(operand.value, node.origin);
        }
        return !is_of_a_loop && values.has(each, leaf::loop);
      });
    }
  };
  for (const Event& event : execution.events) {
    add(event.condition, event.place);
    add(event.address, event.place);
    for (const Term& operand : event.operands) {
      add(operand.value, event.place);
    }
  }
  for (const Loop& loop : execution.loops) {
    add(loop.continues, loop.place);
  }
  return found;
}

}  // namespace

Dependence find_dependence(const Execution& execution) {
  Dependence plain = dependence_of(execution, std::identity{});
  if (!plain.on_shape[0] || !plain.on_total[0]) {
    return plain;
  }
  ClosedForms closed{execution, 0};
  Dependence other =
      closed.stride_loops().empty() ? plain : dependence_of(execution, std::ref(closed));
  other.on_shape_without_stride_loop = plain.on_shape[0];
  return other.on_shape[0] ? plain : other;
}

}  // namespace gridtune::ptx
