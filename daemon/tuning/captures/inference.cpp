#include "daemon/tuning/captures/inference.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <gridtune/plan.hpp>

namespace gridtune {
namespace {

constexpr std::size_t most_probes = 24;
/// A grid that strides is swept up to this many blocks on each SM.
constexpr std::uint64_t ample_blocks_per_sm = 64;
/// A block is timed alone only if the whole grid takes no longer than this.
constexpr double lone_block_ns = 2e6;
/// One launch counts as slower than another if it takes this many times as long.
constexpr double telling_slowdown = 1.2;

/// A way in which blocks may change: what stays the same, and which way the sides may go.
struct Hypothesis {
  gridtune_mapping mapping = GRIDTUNE_PER_BLOCK;
  bool may_shrink = true;
  bool may_grow = true;
  Formula shared;
};

class Experiments {
 public:
  Experiments(CaptureBench& bench, const Target& target)
      : bench_(bench), recorded_(bench.recorded()), limits_(limits_of(target)) {}

  Inference run() {
    Inference found;
    const auto try_all = [&](gridtune_mapping mapping) {
      const std::size_t before = found.contracts.size();
      for (const Hypothesis& hypothesis : hypotheses(mapping)) {
        if (const auto contract = widest_blocks(hypothesis)) {
          found.contracts.push_back(*contract);
        }
      }
      return found.contracts.size() > before;
    };
    found.freedoms.block_with_threads_kept = try_all(GRIDTUNE_PER_THREAD);
    find_strides();
    found.freedoms.capped_grid = std::ranges::count(strides_, true) != 0;
    // Where fewer, larger blocks do all the work, it is tied to threads. Smaller blocks on the same
    // grid could then pass only by skipping work that the inputs do not show.
    const bool tied_to_threads = std::ranges::any_of(found.contracts, [this](const Contract& each) {
      return std::ranges::any_of(candidate_blocks(each, limits_.max_threads), [this](Dim3 block) {
        return block.volume() > recorded_.block.volume();
      });
    });
    if (tied_to_threads) {
      found.freedoms.block_with_grid_kept = found.freedoms.capped_grid;
    } else {
      found.freedoms.block_with_grid_kept = try_all(GRIDTUNE_PER_BLOCK);
    }
    if (found.freedoms.capped_grid) {
      if (found.contracts.empty()) {
        found.contracts.push_back(
            complete(only_recorded_block({.shared = recorded_.shared_bytes})));
      }
      std::ranges::for_each(found.contracts, [this](Contract& each) { add_strides(each); });
    }
    return found;
  }

 private:
  /// Whether dynamic shared memory grows with the block cannot be told, since too little often goes
  /// unnoticed. So no launch gets less than either reading would give it.
  [[nodiscard]] std::vector<Hypothesis> hypotheses(gridtune_mapping mapping) const {
    const std::uint64_t threads = recorded_.block.volume();
    const std::uint32_t shared = recorded_.shared_bytes;
    if (shared == 0) {
      return {{mapping}};
    }
    return {{mapping, true, false, shared},
            {mapping, false, true, Formula{(shared + threads - 1) / threads} * block_threads}};
  }

  [[nodiscard]] bool side_is_used(unsigned axis) const {
    return axis == 0 || recorded_.block[axis] > 1;
  }

  [[nodiscard]] Contract only_recorded_block(const Hypothesis& hypothesis) const {
    Contract contract = Contract{}.default_block(recorded_.block).shared_bytes(hypothesis.shared);
    for (unsigned i = 0; i < 3; ++i) {
      const bool per_thread = hypothesis.mapping == GRIDTUNE_PER_THREAD && side_is_used(i);
      const std::uint64_t extent =
          std::uint64_t{recorded_.grid[i]} * (per_thread ? recorded_.block[i] : 1);
      contract.axes[i] = {.mapping = per_thread ? GRIDTUNE_PER_THREAD : GRIDTUNE_PER_BLOCK,
                          .min_size = extent,
                          .max_size = extent};
      contract.block_sides[i] = {recorded_.block[i], recorded_.block[i]};
      contract.dimensions = recorded_.grid[i] > 1 || side_is_used(i) ? i + 1 : contract.dimensions;
    }
    return contract;
  }

  [[nodiscard]] std::optional<Launch> launch_of(Contract contract, Dim3 block) const {
    contract = complete(contract);
    Launch launch;
    return Plan{contract, Policy::exact(block), limits_}.launch(only_size(contract), launch) ==
                   Refusal::none
               ? std::optional{launch}
               : std::nullopt;
  }

  /// How many of the launches pass before the first that does not.
  std::size_t passing(std::span<const Launch> launches) {
    try {
      const std::vector<Verdict> verdicts = bench_.verify({}, launches);
      return static_cast<std::size_t>(
          std::ranges::find_if(verdicts, [](const Verdict& v) { return v.flaw != Flaw::none; }) -
          verdicts.begin());
    } catch (const BenchFault&) {
      std::size_t count = 0;
      while (launches.size() > 1 && count < launches.size() &&
             passing(launches.subspan(count, 1)) == 1) {
        ++count;
      }
      return count;
    }
  }

  bool all_pass(const std::vector<Launch>& launches) try {
    return std::ranges::all_of(bench_.verify({}, launches),
                               [](const Verdict& v) { return v.flaw == Flaw::none; });
  } catch (const BenchFault&) {
    return false;
  }

  /// Halves or doubles one side for as long as that passes, and returns the last length that did.
  std::uint32_t furthest(Contract contract, unsigned axis, bool growing) {
    const std::uint32_t longest = axis == 2 ? max_block_depth : max_block_threads;
    contract.block_sides[axis] = {1, longest};
    std::vector<Launch> chain;
    for (Dim3 block = recorded_.block;
         growing || (block[axis] % 2 == 0 && block.volume() > warp_size);) {
      block[axis] = growing ? block[axis] * 2 : block[axis] / 2;
      const auto launch = launch_of(contract, block);
      if (!launch) {
        break;
      }
      chain.push_back(*launch);
    }
    const std::size_t passed = passing(chain);
    return passed == 0 ? recorded_.block[axis] : chain[passed - 1].block[axis];
  }

  /// Returns launches that are evenly spread over the contract's blocks.
  [[nodiscard]] std::vector<Launch> probes(const Contract& contract) const {
    const std::vector<Dim3> blocks = candidate_blocks(contract, limits_.max_threads);
    std::vector<Launch> launches;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const bool chosen = i * most_probes % blocks.size() < most_probes;
      if (const auto launch = chosen ? launch_of(contract, blocks[i]) : std::nullopt;
          launch && *launch != recorded_) {
        launches.push_back(*launch);
      }
    }
    return launches;
  }

  /// A family of blocks counts only if all its probes pass: one that passes among failures is luck.
  std::optional<Contract> widest_blocks(const Hypothesis& hypothesis) {
    const Contract narrow = only_recorded_block(hypothesis);
    Contract wide = narrow;
    for (unsigned axis = 0; axis < 3; ++axis) {
      gridtune_bounds& side = wide.block_sides[axis];
      side.min =
          side_is_used(axis) && hypothesis.may_shrink ? furthest(narrow, axis, false) : side.min;
      if (hypothesis.mapping == GRIDTUNE_PER_BLOCK && side.min < side.max &&
          !block_conserves_work(axis, side.min)) {
        side.min = side.max;
      }
      side.max =
          side_is_used(axis) && hypothesis.may_grow ? furthest(narrow, axis, true) : side.max;
    }
    for (const Contract& contract : {complete(wide), complete(wide.powers_of_two())}) {
      const std::vector<Launch> launches =
          contract_problem(contract) == nullptr ? probes(contract) : std::vector<Launch>{};
      if (!launches.empty() && all_pass(launches)) {
        return contract;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Launch with_blocks(unsigned axis, std::uint64_t blocks) const {
    Launch launch = recorded_;
    launch.grid[axis] = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(blocks, 1, axis == 0 ? INT32_MAX : UINT16_MAX));
    return launch;
  }

  void find_strides() {
    for (unsigned axis = 0; axis < 3; ++axis) {
      const std::uint32_t blocks = recorded_.grid[axis];
      const std::uint32_t few = std::min(blocks / 3, limits_.sm_count / 2);
      strides_.at(axis) = blocks > 1 &&
                          all_pass({with_blocks(axis, blocks - 1), with_blocks(axis, blocks / 2),
                                    with_blocks(axis, few)}) &&
                          conserves_work(axis);
    }
    const std::uint64_t ample = ample_blocks_per_sm * limits_.sm_count;
    // A grid of one block may stride too, but only a larger one can show that.
    if ((strides_[0] || recorded_.blocks() == 1) && recorded_.blocks() < ample) {
      const std::uint64_t blocks = ample * recorded_.grid.x / recorded_.blocks();
      if (all_pass({with_blocks(0, recorded_.grid.x + 1), with_blocks(0, 2ULL * recorded_.grid.x),
                    with_blocks(0, blocks)})) {
        ample_grid_x_ = blocks;
        strides_[0] = strides_[0] || is_slower(recorded_, with_blocks(0, limits_.sm_count));
      }
    }
  }

  /// Where a kernel's work seldom shows in its output, a short grid may pass by skipping it. But
  /// then it is no slower.
  bool conserves_work(unsigned axis) {
    const double blocks = bench_.prepare({}).baseline_ns / lone_block_ns;
    return is_slower(with_blocks(axis, std::min<std::uint64_t>(static_cast<std::uint64_t>(blocks),
                                                               recorded_.grid[axis] / 2)),
                     recorded_);
  }

  /// Like `conserves_work`, for a short block on the same grid: it must take longer over one
  /// block's work.
  bool block_conserves_work(unsigned axis, std::uint32_t side) {
    const Launch lone{1, recorded_.block, recorded_.shared_bytes};
    Launch shorter = lone;
    shorter.block[axis] = side;
    return is_slower(shorter, lone);
  }

  bool is_slower(const Launch& slow, const Launch& fast) try {
    const std::vector<Timing> times = bench_.burst({}, std::array{Burst{slow}, Burst{fast}}, 2);
    return !times[0].samples.empty() && !times[1].samples.empty() &&
           std::ranges::min(times[0].samples) >
               telling_slowdown * std::ranges::min(times[1].samples);
  } catch (const BenchFault&) {
    return false;
  }

  void add_strides(Contract& contract) const {
    Dim3 grid{0, 0, 0};
    for (unsigned axis = 0; axis < 3; ++axis) {
      contract.axes[axis].grid_stride = strides_.at(axis) ? 1 : 0;
      grid[axis] = strides_.at(axis) ? recorded_.grid[axis] : 0;
    }
    contract = contract.default_grid(grid.x, grid.y, grid.z);
    if (strides_[0] && ample_grid_x_ != 0) {
      contract.axes[0].min_size = contract.axes[0].max_size =
          ample_grid_x_ * work_per_block(contract, recorded_.block, 0);
    }
  }

  CaptureBench& bench_;
  Launch recorded_;
  Limits limits_;
  std::array<bool, 3> strides_{};
  std::uint64_t ample_grid_x_ = 0;  // a larger grid than the recorded one, if that has passed
};

}  // namespace

Inference infer_contracts(CaptureBench& bench, const Target& target) {
  return Experiments{bench, target}.run();
}

}  // namespace gridtune
