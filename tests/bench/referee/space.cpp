#include "space.hpp"

#include <cuda_runtime.h>

#include <algorithm>
#include <array>

#include <gridtune/plan.hpp>

namespace referee {
namespace {

using gridtune::Policy;

constexpr std::array<double, 14> usual_caps{0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128};

gridtune::Limits limits_of(const Subject& subject) {
  int sm_count = 0;
  cudaFuncAttributes attributes{};
  check(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0), "count the SMs");
  check(cudaFuncGetAttributes(&attributes, subject.function), "read the kernel's attributes");
  return {static_cast<std::uint32_t>(sm_count),
          static_cast<std::uint32_t>(attributes.maxThreadsPerBlock)};
}

std::optional<Launch> launch_of(const Subject& subject, const Policy& policy,
                                const gridtune::Limits& limits) {
  Launch launch;
  const gridtune::Plan plan{subject.contract, policy, limits};
  if (plan.launch(subject.size, launch) != gridtune::Refusal::none || launch.empty()) {
    return std::nullopt;
  }
  return launch;
}

int resident_blocks(const Subject& subject, gridtune::Dim3 block) {
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, subject.function, static_cast<int>(block.volume()),
            gridtune::shared_bytes(subject.contract, block, subject.size)),
        "compute occupancy");
  return blocks;
}

std::vector<Policy> policies_of(const Subject& subject, gridtune::Dim3 block) {
  std::vector<Policy> policies{Policy::exact(block)};
  if (gridtune::may_cap_grid(subject.contract)) {
    for (const double cap : usual_caps) {
      policies.push_back(Policy::capped(block, cap));
    }
    policies.push_back(Policy::capped(block, resident_blocks(subject, block)));
  }
  return policies;
}

}  // namespace

std::vector<Candidate> whole_space(const Subject& subject) {
  const gridtune::Limits limits = limits_of(subject);
  std::vector<Candidate> space;
  for (const gridtune::Dim3 block : candidate_blocks(subject.contract, limits.max_threads)) {
    const auto first_of_block = std::ssize(space);
    for (const Policy& policy : policies_of(subject, block)) {
      const std::optional<Launch> launch = launch_of(subject, policy, limits);
      const auto same = [&](const Candidate& other) { return other.launch == *launch; };
      if (launch && std::none_of(space.begin() + first_of_block, space.end(), same)) {
        space.push_back({*launch, policy.blocks_per_sm});
      }
    }
  }
  return space;
}

Launch default_launch(const Subject& subject) {
  const gridtune::Limits limits = limits_of(subject);
  const auto launch =
      launch_of(subject, default_policy(subject.contract, limits.max_threads).value(), limits);
  if (!launch) {
    throw std::invalid_argument(std::string{subject.contract.name} +
                                " has no launch for that size");
  }
  return *launch;
}

std::optional<Launch> occupancy_launch(const Subject& subject) {
  if (subject.contract.block_sides[1].max > 1) {
    return std::nullopt;
  }
  int blocks = 0;
  int threads = 0;
  check(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, subject.function),
        "compute occupancy");
  auto launch =
      launch_of(subject, Policy::exact(static_cast<std::uint32_t>(threads)), limits_of(subject));
  if (launch && gridtune::may_cap_grid(subject.contract)) {
    launch->grid.x = std::min(launch->grid.x, static_cast<std::uint32_t>(blocks));
  }
  return launch;
}

}  // namespace referee
