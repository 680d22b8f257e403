#include "daemon/tuning/measure/space.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

// Dense where a cap is a whole wave of resident blocks, and sparse above. The fractions suit
// kernels whose blocks contend for one result.
constexpr std::array caps{0.25, 0.5,  1.0,  2.0,  3.0,  4.0,  6.0,
                          8.0,  12.0, 16.0, 24.0, 32.0, 64.0, 128.0};

// The driver keeps this much shared memory for each block, from Ampere on.
constexpr std::uint32_t reserved_shared_bytes = 1024;

std::uint32_t warps_of(Dim3 block) {
  return static_cast<std::uint32_t>((block.volume() + warp_size - 1) / warp_size);
}

}  // namespace

KernelOnDevice::KernelOnDevice(KernelSpec kernel, Target target)
    : kernel_(std::move(kernel)),
      target_(std::move(target)),
      blocks_(candidate_blocks(kernel_.contract, target_.function.max_threads)) {
  const auto fallback = gridtune::default_policy(contract(), target_.function.max_threads);
  if (!fallback) {
    throw Error("the contract allows no block within the function's limit of {} threads",
                target_.function.max_threads);
  }
  default_ = *fallback;
}

Refusal KernelOnDevice::plan(const Policy& policy, const Size& size, Launch& launch) const {
  return Plan{contract(), policy, limits_of(target_)}.launch(size, launch);
}

std::optional<Launch> KernelOnDevice::launch(const Policy& policy, const Size& size) const {
  Launch launch;
  if (plan(policy, size, launch) != Refusal::none || launch.empty()) {
    return std::nullopt;
  }
  return launch;
}

std::uint32_t KernelOnDevice::resident_blocks(const Launch& launch) const {
  const std::uint32_t warps = warps_of(launch.block);
  std::uint32_t resident = warps <= target_.resident_blocks.size()
                               ? target_.resident_blocks[warps - 1]
                               : target_.device.threads_per_sm / (warps * warp_size);
  if (launch.shared_bytes != 0) {
    const std::uint32_t per_block =
        launch.shared_bytes + target_.function.static_shared_bytes + reserved_shared_bytes;
    resident = std::min(resident, target_.device.shared_bytes_per_sm / per_block);
  }
  return std::max(resident, 1U);
}

double KernelOnDevice::occupancy(const Launch& launch) const {
  const double threads = 1.0 * resident_blocks(launch) * warps_of(launch.block) * warp_size;
  return threads / std::max<double>(target_.device.threads_per_sm, threads);
}

std::vector<Candidate> enumerate_candidates(const KernelOnDevice& kernel, const Size& size,
                                            std::span<const Policy> extra) {
  std::vector<Candidate> candidates;
  std::map<std::array<std::uint32_t, 6>, std::size_t> index_of;
  const auto add = [&](const Policy& policy) {
    const auto launch = kernel.launch(policy, size);
    if (!launch) {
      return launch;
    }
    const auto& [grid, block, shared_bytes] = *launch;
    const auto [entry, fresh] = index_of.try_emplace(
        {grid.x, grid.y, grid.z, block.x, block.y, block.z}, candidates.size());
    if (fresh) {
      candidates.push_back({*launch, {}});
    }
    auto& policies = candidates[entry->second].policies;
    if (std::find(policies.begin(), policies.end(), policy) == policies.end()) {
      policies.push_back(policy);
    }
    return launch;
  };

  add(kernel.default_policy());
  for (const Dim3 block : kernel.blocks()) {
    const auto exact = add(Policy::exact(block));
    if (may_cap_grid(kernel.contract())) {
      for (const double cap : caps) {
        add(Policy::capped(block, cap));
      }
      if (exact) {
        add(Policy::capped(block, kernel.resident_blocks(*exact)));
      }
    }
  }
  std::for_each(extra.begin(), extra.end(), add);
  return candidates;
}

}  // namespace gridtune
