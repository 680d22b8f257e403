#include "client/ptx/symbolic/special_registers.hpp"

namespace gridtune::ptx {

std::optional<Value> special_register(Values& values, std::string_view name, Unit unit) {
  // A register that no launch of this unit changes is just a symbol.
  const auto unchanged = [&] { return values.named(Kind::symbol, name); };
  const auto lane = [&] { return values.coordinate(Coordinate::lane, 0); };
  if (name == "%laneid" || name.starts_with("%lanemask_")) {
    return name == "%laneid" && unit == Unit::warp ? lane() : unchanged();
  }
  const std::string_view stem = name.substr(0, name.find('.'));
  const bool is_of_block = stem == "%tid" || stem == "%ntid";
  if ((!is_of_block && stem != "%ctaid" && stem != "%nctaid") || name.size() != stem.size() + 2 ||
      name.back() < 'x' || name.back() > 'z') {
    return std::nullopt;
  }
  unsigned axis = name.back() - 'x';
  if (((unit == Unit::warp && is_of_block) || unit == Unit::thread_in_1d_launch) && axis != 0) {
    return stem.starts_with("%n") ? one : zero;
  }
  if (unit != Unit::thread) {
    if (axis != (unit == Unit::block_row && is_of_block ? 1 : 0) ||
        (unit == Unit::thread_within_block && !is_of_block)) {
      return unchanged();
    }
    axis = 0;
  }
  const auto get = [&](Coordinate which) { return values.coordinate(which, axis); };
  if (unit == Unit::thread_within_block) {
    return get(stem == "%tid" ? Coordinate::index : Coordinate::total);
  }
  if (!is_of_block) {
    return get(stem == "%ctaid" ? Coordinate::block_index : Coordinate::grid_size);
  }
  const Value threads = values.number(unit == Unit::warp ? warp_size : 1);
  const Value size = get(Coordinate::block_size);
  if (stem == "%ntid") {
    return values.multiply(size, threads);
  }
  const Value first = values.multiply(get(Coordinate::block_index), size);
  const Value in_block = values.multiply(values.subtract(get(Coordinate::index), first), threads);
  return unit == Unit::warp ? values.add(in_block, lane()) : in_block;
}

}  // namespace gridtune::ptx
