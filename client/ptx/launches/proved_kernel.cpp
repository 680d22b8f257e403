#include "client/ptx/launches/proved_kernel.hpp"

#include <algorithm>
#include <set>

#include "client/model/kernel_name.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/ptx/rewrite/rewriter.hpp"
#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {
namespace {

constexpr std::size_t digits_in_a_name = 8;

const Function& kernel_in(const Module& module, std::string_view symbol) {
  const Function* kernel = module.function(symbol);
  return kernel != nullptr && kernel->is_kernel && kernel->has_body
             ? *kernel
             : throw Error("the kernel is not in it");
}

unsigned side_of(Unit unit, unsigned axis) { return unit == Unit::block_row ? 1 : axis; }

}  // namespace

Freedom Freedom::none_for(const Launch& launch) {
  const auto& [grid, block, shared_bytes] = launch;
  Freedom freedom{.sides = {block.x, block.y, block.z}};
  for (unsigned axis = 0; axis < 3; ++axis) {
    freedom.dimensions = grid[axis] > 1 || block[axis] > 1 ? axis + 1 : freedom.dimensions;
  }
  return freedom;
}

ProvedKernel::ProvedKernel(const Module& module, std::string_view symbol)
    : module_(module),
      kernel_(kernel_in(module, symbol)),
      proof_(prove(module, kernel_)),
      code_hash_(hash_text(hash_bytes(write_module({module, kernel_})))),
      is_rewritable_(is_rewritable(module, kernel_)) {}

std::uint64_t ProvedKernel::total(const Launch& launch, unsigned axis) const {
  const std::uint64_t blocks = proof_.unit == Unit::thread_within_block ? 1 : launch.grid[axis];
  return blocks * launch.block[side_of(proof_.unit, axis)] /
         (proof_.unit == Unit::warp ? warp_size : 1);
}

std::optional<Freedom> ProvedKernel::freedom_of(const Launch& launch) const {
  const auto& [grid, block, shared_bytes] = launch;
  if (launch.blocks() == 0 || block.volume() == 0 ||
      (proof_.needs_whole_warps && block.x % warp_size != 0) ||
      (proof_.unit == Unit::warp && block.volume() != block.x) ||
      (proof_.unit == Unit::thread_in_1d_launch &&
       (block.volume() != block.x || grid.volume() != grid.x)) ||
      (proof_.most_blocks != 0 && launch.blocks() > proof_.most_blocks)) {
    return std::nullopt;
  }
  Freedom freedom = Freedom::none_for(launch);
  for (unsigned axis = 0; axis < freedom.dimensions; ++axis) {
    if (const AxisProof& proved = proof_.axes.at(axis);
        proved.is_read && proved.any_block && total(launch, axis) <= proof_.most_total(axis)) {
      freedom.axes.at(axis) = proof_.unit != Unit::thread_within_block;
      freedom.sides.at(side_of(proof_.unit, axis)) = 0;
    }
  }
  return std::ranges::count(freedom.sides, 0) != 0 ? std::optional{freedom} : std::nullopt;
}

std::optional<Freedom> ProvedKernel::tunable_as(const Launch& launch) const {
  const auto freedom = freedom_of(launch);
  return freedom || !is_rewritable_ || launch.blocks() == 0 || launch.block.volume() == 0
             ? freedom
             : Freedom::none_for(launch);
}

std::string ProvedKernel::reason() const {
  return proof_.obstacle ? reason_text(*proof_.obstacle, module_, kernel_)
                         : "it has more threads along an axis than a proof covers";
}

Axis ProvedKernel::counted() const {
  return proof_.unit == Unit::warp
             ? per_warp()
             : (proof_.unit == Unit::block_row ? per_block_row() : per_thread());
}

Contract ProvedKernel::contract(const Freedom& freedom) const {
  const bool is_free = std::ranges::count(freedom.sides, 0) != 0;
  Contract contract = Contract{}.index(Index::int32).max_blocks(is_free ? proof_.most_blocks : 0);
  contract.dimensions = freedom.dimensions;
  Dim3 least_block;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const AxisProof& proved = proof_.axes.at(axis);
    const Axis free = proved.any_grid
                          ? counted().grid_stride()
                          : (proved.bounds_guard ? counted() : counted().block_divides());
    contract.axes[axis] = (freedom.axes.at(axis) ? free : per_block()).to_c();
    const std::uint32_t side = freedom.sides.at(axis);
    contract.block_sides[axis] = {side, side != 0 ? side : max_block_threads};
    least_block[axis] = side != 0 ? side : (proof_.unit == Unit::warp ? warp_size : 1);
  }
  // This default divides every size, and so leaves none without winners.
  contract = contract.default_block(least_block);
  return complete(is_free && proof_.needs_whole_warps ? contract.whole_warps() : contract);
}

std::string ProvedKernel::name(const Freedom& freedom) const {
  const std::string hash = hash_text(hash_bytes(code_hash_, contract_hash(contract(freedom))));
  return fmt::format("{}@{}", kernel_name(std::string{kernel_.name}).brief(),
                     hash.substr(0, digits_in_a_name));
}

std::vector<ArgumentBytes> ProvedKernel::bounding_arguments() const {
  std::set<ArgumentBytes> found;
  for (const auto* each_axis : {&proof_.guards, &proof_.widened_indices}) {
    for (const Intervals& intervals : *each_axis) {
      for (const Node& part : intervals.parts()) {
        if (part.kind == Kind::argument) {
          found.insert({part.serial, static_cast<std::uint32_t>(part.number), part.type.bits / 8U});
        }
      }
    }
  }
  return {found.begin(), found.end()};
}

Bounds ProvedKernel::bounds(Arguments arguments, const Bounds& near) const {
  Bounds found;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::optional<Bound>& last = near.at(axis);
    found.at(axis) = last && proof_.keeps(axis, arguments, *last, (last->end / 8) + 1)
                         ? last
                         : proof_.bound(axis, arguments, last.value_or(Bound{}));
  }
  return found;
}

/// Its least size is the launch's. A grid for that may be rounded up by almost a block.
gridtune_axis ProvedKernel::axis_of(const Freedom& freedom, const Launch& launch,
                                    const std::optional<Bound>& bound, unsigned axis) const {
  if (!freedom.axes.at(axis)) {
    return per_block().at_least(launch.grid[axis]).at_most(launch.grid[axis]).to_c();
  }
  const AxisProof& proved = proof_.axes.at(axis);
  const std::uint64_t all = total(launch, axis);
  const std::uint64_t most_total = bound ? bound->most_total : proof_.most_total(axis);
  const std::uint64_t largest_size =
      most_total - std::min<std::uint64_t>(most_total, max_block_threads);
  if (proved.any_grid && bound && all <= largest_size) {
    // The loop's last index plus the total must not wrap, and both grow with the size.
    const std::uint64_t size = std::clamp<std::uint64_t>(bound->end, 1, largest_size);
    return counted()
        .grid_stride()
        .at_least(size)
        .at_most(std::max(size, (bound->end + largest_size) / 2))
        .to_c();
  }
  // The bound of this loop lies in memory, so only a total that is no larger surely does not wrap.
  if (proved.any_grid && !proved.bounds_guard) {
    return counted().grid_stride().at_least(all).at_most(all).to_c();
  }
  // A program that works in chunks has a bound beyond its grid, and more threads would do more.
  if (bound && bound->end <= all && all <= largest_size) {
    const bool is_in_last_block = all - bound->end < all / launch.grid[axis];
    return counted().at_least(is_in_last_block ? bound->end : all).at_most(largest_size).to_c();
  }
  return counted().block_divides().at_least(all).at_most(proof_.most_total(axis)).to_c();
}

Size ProvedKernel::size(const Freedom& freedom, const Launch& launch, const Bounds& bounds) const {
  Size size;
  for (unsigned axis = 0; axis < freedom.dimensions; ++axis) {
    size[axis] = axis_of(freedom, launch, bounds.at(axis), axis).min_size;
  }
  return size;
}

/// For a loop within each block, whose total is the block's side.
bool ProvedKernel::may_change_block_alone(const Bounds& bounds) const {
  return proof_.unit != Unit::thread_within_block || !proof_.axes[0].bounds_guard ||
         (bounds[0] && bounds[0]->most_total >= max_block_threads);
}

Contract ProvedKernel::contract(const Freedom& freedom, const Launch& launch,
                                const Bounds& bounds) const {
  Contract narrow = contract(freedom).default_block(launch.block).shared_bytes(launch.shared_bytes);
  Dim3 grid{0, 0, 0};
  for (unsigned axis = 0; axis < freedom.dimensions; ++axis) {
    narrow.axes[axis] = axis_of(freedom, launch, bounds.at(axis), axis);
    grid[axis] = narrow.axes[axis].grid_stride != 0 ? launch.grid[axis] : 0;
  }
  if (!may_change_block_alone(bounds)) {
    narrow.block_sides[0] = {launch.block.x, launch.block.x};
  }
  return complete(grid != Dim3{0, 0, 0} ? narrow.default_grid(grid.x, grid.y, grid.z) : narrow);
}

bool ProvedKernel::may_change_total(unsigned axis, const std::optional<Bound>& bound,
                                    std::uint64_t from, std::uint64_t to) const {
  const AxisProof& proved = proof_.axes.at(axis);
  if (!bound) {
    return proved.any_grid && !proved.bounds_guard && to <= from;
  }
  return std::max(from, to) <= bound->most_total &&
         (proved.any_grid || bound->end <= std::min(from, to));
}

bool ProvedKernel::covers(const Freedom& freedom, const Launch& launch, const Bounds& bounds,
                          const Launch& other) const {
  if (other.grid == launch.grid && other.block == launch.block) {
    return true;
  }
  bool is_right = freedom_of(other).has_value() && may_change_block_alone(bounds);
  for (unsigned axis = 0; axis < 3 && is_right; ++axis) {
    const std::uint64_t from = total(launch, axis);
    const std::uint64_t to = total(other, axis);
    is_right =
        (freedom.sides.at(axis) == 0 || freedom.sides.at(axis) == other.block[axis]) &&
        (freedom.axes.at(axis) ? from == to || may_change_total(axis, bounds.at(axis), from, to)
                               : launch.grid[axis] == other.grid[axis]);
  }
  return is_right;
}

}  // namespace gridtune::ptx
