#include "client/cli/init/dry_run/dry_run.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <ranges>

namespace gridtune::cli {
namespace {

/// Buffers lie this many bits apart, so that an address tells which one it is in or near. Shared,
/// local and constant arrays do the same below 2^32.
constexpr int buffer_bits = 44;
constexpr int array_bits = 24;
constexpr std::int64_t elsewhere = std::int64_t{1} << 62;

/// A step is one access or one pass of a loop, and takes about 50 ns.
constexpr std::int64_t steps_for_all_runs = 120'000'000;
constexpr std::int64_t steps_for_inner_blocks = 60'000;
constexpr std::int64_t steps_for_one_thread = 20'000;
/// After so many passes of a loop that data ends, its registers are taken for unknown.
constexpr int most_uncertain_passes = 4096;

std::vector<std::uint32_t> ends_of(std::uint32_t count) {
  std::vector<std::uint32_t> ends;
  for (const std::uint32_t index : {count - 1, 0U, count - 2, 1U}) {
    if (index < count && std::ranges::count(ends, index) == 0) {
      ends.push_back(index);
    }
  }
  return ends;
}

Dim3 position_in(Dim3 shape, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % shape.x),
          static_cast<std::uint32_t>(index / shape.x % shape.y),
          static_cast<std::uint32_t>(index / shape.x / shape.y)};
}

/// The number of the nearest multiple of 2^bits, and the offset from that.
std::pair<std::int64_t, std::int64_t> split_address(std::int64_t address, int bits) {
  const std::int64_t number = ((address >> (bits - 1)) + 1) >> 1;
  return {number, ptx::in_type(address, {ptx::Type::Kind::signed_integer,
                                         static_cast<std::uint16_t>(bits)})};
}

bool is_in(const ptx::Node& symbol, ptx::Space space) {
  return symbol.serial == static_cast<std::uint32_t>(space);
}

}  // namespace

DryRun::DryRun(const ptx::Module& module, const ptx::Execution& execution, const KernelUses& uses,
               std::span<const Field> fields)
    : module_(module),
      execution_(execution),
      values_(*execution.values),
      uses_(uses),
      fields_(fields),
      indices_(find_indices(execution, uses, fields)),
      regions_(execution.loops.size()),
      evaluate_(values_, execution.loops.size(), [this](ptx::Value value) { return leaf(value); }),
      reach_of_block_(fields.size()),
      steps_for_all_(execution.is_complete ? steps_for_all_runs : 0) {
  for (const Access& access : uses.accesses) {
    regions_[access.event->loop].accesses.push_back(&access);
  }
  for (const auto& [value, number] : indices_.fixed) {
    evaluate_.fix(value, number);
  }
  if (execution.is_complete) {
    find_needed_loops();
  }
}

/// Most registers of loops hold data, and many loops only compute.
void DryRun::find_needed_loops() {
  std::vector<ptx::Value> open;
  std::vector<bool> is_needed(regions_.size());
  const auto need = [&](std::uint32_t loop) {
    for (; loop != 0 && !is_needed[loop]; loop = execution_.loops[loop].parent) {
      is_needed[loop] = true;
      open.insert(open.end(), {execution_.loops[loop].entered, execution_.loops[loop].continues});
    }
  };
  for (const Region& region : regions_) {
    for (const Access* access : region.accesses) {
      open.insert(open.end(), {access->address, access->event->condition});
      need(access->event->loop);
    }
  }
  for (ptx::Values::Seen seen; !open.empty();) {
    const ptx::Value root = open.back();
    open.pop_back();
    values_.walk(root, seen, [&](ptx::Value value) {
      const ptx::Node& node = values_[value];
      if (node.kind == ptx::Kind::carried) {
        regions_[node.loop].registers.push_back(value);
        registers_.resize(std::max<std::size_t>(registers_.size(), value + 1));
        need(node.loop);
      }
      return node.kind != ptx::Kind::result &&
             (node.kind != ptx::Kind::operation || Evaluator::follows(values_, value));
    });
  }
  for (std::uint32_t loop = 1; loop < regions_.size(); ++loop) {
    if (is_needed[loop]) {
      regions_[execution_.loops[loop].parent].loops.push_back(loop);
    }
  }
}

void DryRun::start(std::span<const Number> arguments, const Launch& launch,
                   std::int64_t most_steps) {
  arguments_ = arguments;
  launch_ = launch;
  own_arrays_ = OwnArrays::ignored;
  steps_left_ = std::min(most_steps, steps_for_all_);
  found_ = {.fields = std::vector<Footprint>(fields_.size())};
}

Footprints DryRun::run_block(std::span<const Number> arguments, const Launch& launch, Dim3 block,
                             std::int64_t most_steps) {
  start(arguments, launch, most_steps);
  visit_block(block);
  return found_;
}

Footprints DryRun::run_thread(std::span<const Number> arguments, const Launch& launch,
                              std::uint64_t thread) {
  start(arguments, launch, steps_for_one_thread);
  block_ = position_in(launch.grid, thread / launch.block.volume());
  visit_thread(thread % launch.block.volume());
  return found_;
}

Footprints DryRun::run(std::span<const Number> arguments, const Launch& launch,
                       std::int64_t most_steps, OwnArrays own_arrays) {
  start(arguments, launch, most_steps);
  own_arrays_ = own_arrays;
  std::vector<Dim3> ends;
  for (const std::uint32_t z : ends_of(launch.grid.z)) {
    for (const std::uint32_t y : ends_of(launch.grid.y)) {
      for (const std::uint32_t x : ends_of(launch.grid.x)) {
        ends.emplace_back(x, y, z);
      }
    }
  }
  Reaches reaches;
  found_.has_ends = std::ranges::all_of(ends, [&](Dim3 block) {
    const bool is_whole = visit_block(block);
    reaches[{block.x, block.y, block.z}] = reach_of_block_;
    return is_whole;
  });
  for (unsigned axis = 0; axis < 3 && found_.has_ends; ++axis) {
    found_.has_ends = visit_furthest_blocks(axis, reaches);
  }
  steps_left_ = std::min(steps_left_, std::max(steps_for_inner_blocks, most_steps / 64));
  if (found_.has_ends) {
    visit_other_blocks(reaches);
  }
  return found_;
}

Footprints DryRun::run_all(std::span<const Number> arguments, const Launch& launch,
                           std::int64_t most_steps) {
  start(arguments, launch, most_steps);
  visit_other_blocks({});
  found_.has_ends = found_.has_all_blocks;
  return found_;
}

/// The last blocks may leave a buffer alone, or make one pass fewer of a stride loop. The block
/// before those is then found by bisection.
bool DryRun::visit_furthest_blocks(unsigned axis, Reaches& reaches) {
  Dim3 block{launch_.grid.x - 1, launch_.grid.y - 1, launch_.grid.z - 1};
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const auto reach = [&](std::uint32_t index) {
      block[axis] = index;
      const auto [known, is_new] = reaches.try_emplace({block.x, block.y, block.z});
      if (is_new) {
        visit_block(block);
        known->second = reach_of_block_;
      }
      return known->second[field];
    };
    const std::int64_t of_first = reach(0);
    if (reach(launch_.grid[axis] - 1) < of_first) {
      std::ranges::partition_point(std::views::iota(0U, launch_.grid[axis]),
                                   [&](std::uint32_t index) { return reach(index) >= of_first; });
    }
  }
  return steps_left_ > 0;
}

/// Steps by the golden ratio, so that the blocks that there is time for lie all over the grid.
void DryRun::visit_other_blocks(const Reaches& done) {
  const std::vector<Footprint> before = found_.fields;
  const std::uint64_t count = launch_.blocks();
  auto step = static_cast<std::uint64_t>(static_cast<double>(count) / std::numbers::phi);
  while (std::gcd(step, count) != 1) {
    ++step;
  }
  found_.has_all_blocks = true;
  for (std::uint64_t i = 0, at = 0; found_.has_all_blocks && i < count; ++i) {
    at = (at + step) % count;
    const Dim3 block = position_in(launch_.grid, at);
    found_.has_all_blocks = done.contains({block.x, block.y, block.z}) || visit_block(block);
  }
  for (std::size_t i = 0; i < fields_.size() && !found_.has_all_blocks; ++i) {
    const Use& use = uses_.fields[i];
    Footprint& found = found_.fields[i];
    found.is_end_in_doubt = found.end > before[i].end || (found.end == 0 && arguments_[i] != 0 &&
                                                          (use.is_read || use.is_written));
  }
}

/// Returns false if the steps ran out. The last threads reach furthest, so they come first.
bool DryRun::visit_block(Dim3 block) {
  const std::int64_t before = steps_left_;
  block_ = block;
  reach_of_block_.assign(fields_.size(), 0);
  for (std::uint64_t i = launch_.block.volume(); i-- > 0 && --steps_left_ > 0;) {
    visit_thread(i);
  }
  steps_for_all_ -= before - steps_left_;
  return steps_left_ > 0;
}

void DryRun::visit_thread(std::uint64_t thread) {
  thread_ = position_in(launch_.block, thread);
  evaluate_.forget();
  visit_region(0, true);
}

/// An access changes no value here, so only the loops need their order.
void DryRun::visit_region(std::uint32_t loop, bool is_certain) {
  for (const std::uint32_t inner : regions_[loop].loops) {
    visit_loop(inner, is_certain);
  }
  for (const Access* access : regions_[loop].accesses) {
    visit_access(*access, is_certain);
  }
}

void DryRun::visit_loop(std::uint32_t loop, bool is_certain) {
  const std::vector<ptx::Value>& carried = regions_[loop].registers;
  boost::container::small_vector<Number, 16> next(carried.size());
  // Operand 0 of a register is its first value, and 1 its next. Returns whether any has changed.
  const auto advance = [&](std::optional<std::size_t> operand) {
    for (std::size_t i = 0; i < carried.size(); ++i) {
      next[i] = operand ? evaluate_(values_[carried[i]][*operand]) : std::nullopt;
    }
    bool has_changed = false;
    for (std::size_t i = 0; i < carried.size(); ++i) {
      has_changed = std::exchange(registers_[carried[i]], next[i]) != next[i] || has_changed;
    }
    evaluate_.forget(loop);
    return has_changed;
  };
  if (evaluate_(execution_.loops[loop].entered) == 0) {
    return;
  }
  advance(0);
  int uncertain_passes = 0;
  while (--steps_left_ > 0) {
    visit_region(loop, is_certain && uncertain_passes == 0);
    const Number continues = evaluate_(execution_.loops[loop].continues);
    uncertain_passes += continues ? 0 : 1;
    if (continues == 0 ||
        !advance(uncertain_passes < most_uncertain_passes ? std::optional{1} : std::nullopt)) {
      break;
    }
  }
  if (uncertain_passes != 0) {
    advance(std::nullopt);
  }
}

void DryRun::visit_access(const Access& access, bool is_certain) {
  const ptx::Event& event = *access.event;
  const bool is_shared = event.opcode.space == ptx::Space::shared && access.pointers.empty();
  if ((is_shared || event.opcode.space == ptx::Space::local) && own_arrays_ == OwnArrays::ignored) {
    return;
  }
  --steps_left_;
  const Number happens = evaluate_(event.condition);
  if (happens == 0) {
    return;
  }
  is_certain = is_certain && happens;
  const Number address = evaluate_(access.address);
  if (!access.pointers.empty() && !event.is(ptx::Action::atomic)) {
    found_.touches_a_buffer = true;
    const auto bits = static_cast<std::uint64_t>(address.value_or(1));
    found_.checksum += bits * (bits | 1U) * (bits ^ (bits >> 7U));
  }
  if (event.is(ptx::Action::trap) || !address) {
    found_.traps = found_.traps || (is_certain && event.is(ptx::Action::trap));
    found_.faults = found_.faults || found_.traps;
    for (const std::size_t field : access.pointers) {
      found_.fields[field].is_unbounded = true;
    }
    return;
  }
  const auto [buffer, offset] =
      split_address(is_shared ? *address & UINT32_MAX : *address, buffer_bits);
  if (buffer > 0 && std::cmp_less_equal(buffer, fields_.size())) {
    Footprint& footprint = found_.fields[buffer - 1];
    if (offset + access.bytes > footprint.end) {
      const std::int64_t unit = fields_[buffer - 1].type.value_or(ElementType{}).bytes();
      footprint.end = (offset + access.bytes + unit - 1) / unit * unit;
    }
    reach_of_block_[buffer - 1] = std::max(reach_of_block_[buffer - 1], offset + access.bytes);
    footprint.starts_early = footprint.starts_early || offset < 0;
    footprint.stored_bytes += is_certain && event.is(ptx::Action::store) ? access.bytes : 0;
    found_.faults =
        found_.faults || (is_certain && access.bytes != 0 && offset % access.bytes != 0);
    return;
  }
  const auto [array, at] = split_address(offset, array_bits);
  if (buffer != 0 || array <= 0 || std::cmp_greater(array, arrays_.size())) {
    found_.faults = found_.faults || (is_certain && !access.pointers.empty());
    return;
  }
  const ptx::Value symbol = arrays_[array - 1];
  const auto* variable = module_.variable(values_.name(symbol));
  if (is_in(values_[symbol], ptx::Space::local)) {
    found_.overruns_array =
        found_.overruns_array ||
        (is_certain && std::cmp_greater(at + access.bytes, execution_.local_bytes));
  } else if (variable != nullptr && variable->bytes == 0) {
    found_.dynamic_shared_bytes = std::max(found_.dynamic_shared_bytes, at + access.bytes);
  } else if (variable != nullptr && is_certain) {
    found_.overruns_array =
        found_.overruns_array || std::cmp_greater(at + access.bytes, variable->bytes);
  }
}

Number DryRun::argument(const ptx::Node& node) const {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (!reads_field(node, field)) {
      continue;
    }
    if (field.is_pointer) {
      return arguments_[i] == 0 ? 0 : static_cast<std::int64_t>(i + 1) << buffer_bits;
    }
    if (!arguments_[i] || !field.is_integer()) {
      return std::nullopt;
    }
    const auto own = static_cast<std::uint64_t>(ptx::in_type(
        *arguments_[i],
        {ptx::Type::Kind::unsigned_integer, static_cast<std::uint16_t>(8 * field.bytes)}));
    const std::int64_t shift = 8 * (field.offset - node.number);
    bits |= shift >= 0 ? own << shift : own >> -shift;
  }
  return static_cast<std::int64_t>(bits);
}

Number DryRun::address_of(ptx::Value symbol) {
  const ptx::Node& node = values_[symbol];
  if (is_in(node, ptx::Space::shared) || is_in(node, ptx::Space::local) ||
      is_in(node, ptx::Space::constant)) {
    const auto number = std::ranges::find(arrays_, symbol) - arrays_.begin();
    if (std::cmp_equal(number, arrays_.size())) {
      arrays_.push_back(symbol);
    }
    return (number + 1) << array_bits;
  }
  const std::string_view name = values_.name(symbol);
  if (name == "%laneid") {
    return (thread_.x + (launch_.block.x * (thread_.y + (launch_.block.y * thread_.z)))) %
           warp_size;
  }
  if (name == "WARP_SZ") {
    return warp_size;
  }
  return name.starts_with('%') ? std::nullopt : Number{elsewhere};
}

Number DryRun::leaf(ptx::Value value) {
  const ptx::Node& node = values_[value];
  if (node.kind == ptx::Kind::carried) {
    return registers_[value];
  }
  if (node.kind == ptx::Kind::result) {
    const auto load = indices_.loads.find(value);
    const Number count = load != indices_.loads.end() ? arguments_[load->second] : std::nullopt;
    return count ? Number{*count - 1} : std::nullopt;
  }
  if (node.kind != ptx::Kind::coordinate) {
    return node.kind == ptx::Kind::argument ? argument(node) : address_of(value);
  }
  const std::int64_t size = launch_.block[node.serial];
  switch (static_cast<ptx::Coordinate>(node.number)) {
    case ptx::Coordinate::index:
      return (block_[node.serial] * size) + thread_[node.serial];
    case ptx::Coordinate::total:
      return launch_.grid[node.serial] * size;
    case ptx::Coordinate::block_index:
      return block_[node.serial];
    case ptx::Coordinate::grid_size:
      return launch_.grid[node.serial];
    case ptx::Coordinate::block_size:
      return size;
    default:
      return std::nullopt;
  }
}

}  // namespace gridtune::cli
