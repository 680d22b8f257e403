#include "daemon/worker/kernels/proved_contract.hpp"

#include <algorithm>

#include <gridtune/plan.hpp>

#include "client/formats/capture/words.hpp"
#include "client/ptx/proof/proof.hpp"
#include "client/ptx/syntax/reader.hpp"

namespace gridtune::worker {
namespace {

using Arguments = std::vector<std::string>;

/// A full sample has the extremes of each word, but not each pair of them, and a bound such as
/// `n - offset` depends on a pair. So each call is also taken with one word at either extreme.
std::vector<Arguments> calls_to_cover(const Capture& capture) {
  std::vector<Arguments> calls = capture.other_calls;
  if (calls.size() + 1 < CallSample::capacity) {
    return calls;
  }
  calls.push_back(capture.arguments);
  const std::vector<Arguments> sampled = calls;
  constexpr std::size_t word_bytes = sizeof(std::int32_t);
  for (std::size_t i = 0; i < capture.arguments.size(); ++i) {
    for (std::size_t word = 0; word < capture.arguments[i].size() / word_bytes; ++word) {
      const auto [least, greatest] = std::ranges::minmax(
          sampled, {}, [&](const Arguments& call) { return word_at<std::int32_t>(call[i], word); });
      const std::size_t at = word * word_bytes;
      if (least[i].compare(at, word_bytes, greatest[i], at, word_bytes) == 0) {
        continue;
      }
      for (const Arguments& call : sampled) {
        calls.emplace_back(call)[i].replace(at, word_bytes, least[i], at, word_bytes);
        calls.emplace_back(call)[i].replace(at, word_bytes, greatest[i], at, word_bytes);
      }
    }
  }
  return calls;
}

/// The farthest bound of all calls, and the least total at which any of them might wrap.
std::optional<ptx::Bound> common_bound(const ptx::Proof& proof, unsigned axis,
                                       const Capture& capture) {
  std::optional<ptx::Bound> common = proof.bound(axis, capture.arguments);
  for (const Arguments& call : calls_to_cover(capture)) {
    const auto bound = common ? proof.bound(axis, call) : std::nullopt;
    common = bound ? std::optional{ptx::Bound{std::max(common->end, bound->end),
                                              std::min(common->most_total, bound->most_total)}}
                   : std::nullopt;
  }
  return common;
}

/// `total` counts what the proof counts, in the recorded launch. A grid for the axis's size may be
/// rounded up by almost a block.
gridtune_axis free_axis(const ptx::Proof& proof, unsigned axis, const Capture& capture,
                        gridtune_mapping mapping, std::uint64_t total) {
  const ptx::AxisProof& proved = proof.axes.at(axis);
  const std::optional<ptx::Bound> bound = common_bound(proof, axis, capture);
  const std::uint64_t most_total = bound ? bound->most_total : proof.most_total(axis);
  const std::uint64_t largest_size =
      most_total - std::min<std::uint64_t>(most_total, max_block_threads);
  const Axis counted{mapping, 1};
  if (proved.any_grid && bound && total <= largest_size) {
    // The loop's last index plus the total must not wrap, and both grow with the size.
    const std::uint64_t size = std::clamp<std::uint64_t>(bound->end, 1, largest_size);
    return counted.grid_stride()
        .at_least(size)
        .at_most(std::max(size, (bound->end + largest_size) / 2))
        .to_c();
  }
  // The bound of this loop lies in memory, so only a total that is no larger surely does not wrap.
  if (proved.any_grid && !proved.bounds_guard) {
    return counted.grid_stride().at_least(total).at_most(total).to_c();
  }
  // A program that works in chunks has a bound beyond its grid, and more threads would do more.
  if (bound && bound->end <= total && total <= largest_size) {
    return counted.at_least(total).at_most(largest_size).to_c();
  }
  return counted.block_divides().at_least(total).at_most(proof.most_total(axis)).to_c();
}

gridtune_mapping mapping_of(ptx::Unit unit) {
  return unit == ptx::Unit::warp
             ? GRIDTUNE_PER_WARP
             : (unit == ptx::Unit::block_row ? GRIDTUNE_PER_BLOCK_ROW : GRIDTUNE_PER_THREAD);
}

/// Every axis as it is, with a block for each item.
Contract only_launch(const Launch& launch) {
  Contract contract = Contract{}.default_block(launch.block).shared_bytes(launch.shared_bytes);
  for (unsigned axis = 0; axis < 3; ++axis) {
    contract.axes[axis] = per_block().at_least(launch.grid[axis]).at_most(launch.grid[axis]).to_c();
    contract.block_sides[axis] = {launch.block[axis], launch.block[axis]};
    contract.dimensions =
        launch.grid[axis] > 1 || launch.block[axis] > 1 ? axis + 1 : contract.dimensions;
  }
  return contract;
}

/// Returns nothing if the proof frees no side of this launch.
std::optional<Contract> contract_of(const ptx::Proof& proof, const Capture& capture) {
  const auto& [grid, block, shared_bytes] = capture.launch;
  if ((proof.needs_whole_warps && block.x % warp_size != 0) ||
      (proof.unit == ptx::Unit::warp && block.volume() != block.x) ||
      (proof.unit == ptx::Unit::thread_in_1d_launch &&
       (block.volume() != block.x || grid.volume() != grid.x)) ||
      (proof.most_blocks != 0 && capture.launch.blocks() > proof.most_blocks)) {
    return std::nullopt;
  }
  Contract contract = only_launch(capture.launch).index(Index::int32).max_blocks(proof.most_blocks);
  Dim3 present_grid{0, 0, 0};
  bool is_free = false;
  for (unsigned axis = 0; axis < contract.dimensions; ++axis) {
    const unsigned side = proof.unit == ptx::Unit::block_row ? 1 : axis;
    const std::uint64_t total =
        std::uint64_t{proof.unit == ptx::Unit::thread_within_block ? 1 : grid[axis]} * block[side] /
        (proof.unit == ptx::Unit::warp ? warp_size : 1);
    if (!proof.axes.at(axis).is_read || !proof.axes.at(axis).any_block ||
        total > proof.most_total(axis)) {
      continue;
    }
    if (proof.unit != ptx::Unit::thread_within_block) {
      contract.axes[axis] = free_axis(proof, axis, capture, mapping_of(proof.unit), total);
      present_grid[axis] = contract.axes[axis].grid_stride != 0 ? grid[axis] : 0;
    } else if (const auto bound = common_bound(proof, axis, capture);
               proof.axes[0].bounds_guard && (!bound || bound->most_total < max_block_threads)) {
      continue;
    }
    contract.block_sides[side] = {1, side == 2 ? max_block_depth : max_block_threads};
    is_free = true;
  }
  contract = proof.needs_whole_warps ? contract.whole_warps() : contract;
  if (present_grid != Dim3{0, 0, 0}) {
    contract = contract.default_grid(present_grid.x, present_grid.y, present_grid.z);
  }
  contract = complete(contract);
  return is_free && contract_problem(contract) == nullptr ? std::optional{contract} : std::nullopt;
}

}  // namespace

ProvedContract prove_capture(const Capture& capture) try {
  if (capture.ptx.text.empty()) {
    return {.reason = capture.ptx.problem};
  }
  const ptx::Module module = ptx::read_module(capture.ptx.text);
  const ptx::Function* kernel = module.function(capture.symbol);
  if (kernel == nullptr || !kernel->is_kernel || !kernel->has_body) {
    throw Error("the kernel is not in it");
  }
  const ptx::Proof proof = ptx::prove(module, *kernel);
  const std::optional<Contract> contract = contract_of(proof, capture);
  if (contract || proof.obstacle) {
    return {contract, contract ? "" : ptx::reason_text(*proof.obstacle, module, *kernel)};
  }
  return {.reason = "it has more threads along an axis than a proof covers"};
} catch (const Error& error) {
  return {.reason = fmt::format("its PTX cannot be read: {}", error.what())};
}

}  // namespace gridtune::worker
