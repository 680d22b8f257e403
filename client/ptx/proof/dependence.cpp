#include "client/ptx/proof/dependence.hpp"

#include <algorithm>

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

}  // namespace

Dependence find_dependence(const Execution& execution) {
  Values& values = *execution.values;
  Dependence found;
  Values::Seen seen;
  const auto add = [&](Value root, Place place) {
    values.walk(root, seen, [&](Value value) {
      for (unsigned axis = 0; axis < 3; ++axis) {
        if (!found.on_shape.at(axis) && values.has(value, leaf::shape(axis))) {
          found.on_shape.at(axis) =
              blame_shape(values, value, axis, value == root ? place : values[value].origin);
        }
        if (!found.on_total.at(axis) && values.has(value, leaf::total(axis))) {
          found.on_total.at(axis) = values[value].origin;
        }
        found.on_any.at(axis) =
            found.on_any.at(axis) ||
            values.has(value, leaf::index(axis) | leaf::total(axis) | leaf::shape(axis));
      }
      return values.has(value, leaf::loop);
    });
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

}  // namespace gridtune::ptx
