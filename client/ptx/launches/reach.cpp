#include "client/ptx/launches/reach.hpp"

#include <algorithm>

namespace gridtune::ptx {
namespace {

constexpr std::size_t steps_for_reach = 10'000'000;
/// Beyond any GPU's memory, and far from overflowing an address.
constexpr std::int64_t unbounded = std::int64_t{1} << 44;

/// Intervals know no other coordinates.
constexpr std::uint32_t bounded_leaves =
    leaf::argument | leaf::opaque | leaf::lane | leaf::index(0) | leaf::index(1) | leaf::index(2);

}  // namespace

Reach::Reach(const ProvedKernel& kernel) : kernel_(kernel) {
  // A proof stops at the first sign that threads work together.
  const Execution& of_proof = kernel.proof().execution;
  const bool has_stopped = !of_proof.values || of_proof.obstacle;
  const Execution whole =
      has_stopped ? execute(kernel.module(), kernel.function(), Unit::thread, AtObstacle::go_on)
                  : Execution{};
  const Execution& execution = has_stopped ? whole : of_proof;
  if (!execution.is_complete) {
    is_known_ = false;
    loads_wide_words_ = true;
    return;
  }
  Values& values = *execution.values;
  values.grant(steps_for_reach);
  for (const Event& event : execution.events) {
    const bool has_no_address = event.is(Action::other) && event.address == zero;
    const bool is_in_shared_memory =
        event.opcode.space == Space::shared && !event.is(Action::other);
    if (event.is(Action::warp) || event.is(Action::trap) || has_no_address || is_in_shared_memory ||
        execution.is_local(event)) {
      continue;
    }
    const bool is_write = !event.is(Action::load);
    const Type type = event.opcode.type;
    loads_wide_words_ =
        loads_wide_words_ ||
        (!event.is(Action::store) && event.bytes >= sizeof(void*) && type.kind != Type::Kind::real);
    const Value base = execution.base_of(event.address);
    if (const Node& node = values[base]; node.kind == Kind::symbol) {
      variables_[std::string{values.name(base)}] |= is_write;
    } else if (node.kind == Kind::argument) {
      Array& array = arrays_[{node.serial, static_cast<std::uint32_t>(node.number), sizeof(void*)}];
      const Value offset = values.subtract(event.address, base);
      array.is_written = array.is_written || is_write;
      array.is_bounded = array.is_bounded && !values.has(offset, ~bounded_leaves);
      array.offsets.insert(array.offsets.end(),
                           {offset, values.add(offset, values.number(event.bytes))});
    } else {
      is_known_ = false;
    }
  }
  for (auto& [pointer, array] : arrays_) {
    array.intervals = {values, array.offsets};
  }
}

std::vector<ReachedArray> Reach::arrays(const Launch& launch, Arguments arguments) const {
  const Bounds bounds = kernel_.bounds(arguments);
  const bool counts_threads = kernel_.proof().unit == Unit::thread;
  Size last;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t total = axis == 0 || counts_threads
                                    ? kernel_.total(launch, axis)
                                    : std::uint64_t{launch.grid[axis]} * max_block_threads;
    // A stride loop's later passes may show as further accesses of one thread.
    const bool strides = kernel_.proof().axes.at(axis).has_stride_loop;
    const std::uint64_t end =
        bounds.at(axis) ? bounds.at(axis)->end : (strides ? max_total : total);
    last[axis] = std::max<std::uint64_t>(strides ? end : std::min(total, end), 1) - 1;
  }
  std::vector<ReachedArray> found;
  for (const auto& [pointer, array] : arrays_) {
    const auto [begin, end] = array.is_bounded
                                  ? array.intervals.extremes(arguments, {0, 0, 0}, last)
                                  : std::pair{-unbounded, unbounded};
    found.push_back({pointer, array.is_written, std::clamp(begin, -unbounded, unbounded),
                     std::clamp(end, -unbounded, unbounded)});
  }
  return found;
}

}  // namespace gridtune::ptx
