#include "daemon/tuning/rewrites/rewrite_space.hpp"

#include <bit>

#include "client/model/add_once.hpp"

namespace gridtune {
namespace {

constexpr std::int64_t most_registers = 255;
constexpr std::uint32_t registers_of_an_sm = 64 * 1024;
/// Below each of these, an SM holds another block of 256 threads.
constexpr std::array register_limits{32, 40, 48, 64, 80, 128};
/// Woven code of more instructions takes seconds to assemble, and overflows the instruction cache.
constexpr std::uint32_t most_woven_instructions = 4000;
constexpr std::uint32_t most_static_shared_bytes = 48 * 1024;
/// A real block of fewer threads cannot fill an SM.
constexpr std::uint32_t least_threads = 64;
constexpr std::uint32_t usual_threads = 256;
/// With this many blocks for each SM, smaller ones would hardly spread the work better.
constexpr std::uint64_t well_spread = 8;
/// A grid of few warps may gain from warps that are not full, since each then diverges less and
/// waits for fewer accesses. These are their fewest threads, and the most of them for each SM.
constexpr std::uint32_t thinnest_warp = 4;
constexpr std::uint64_t most_thin_warps = 16;

Parameter parameter(const char* name, const std::vector<std::int64_t>& values) {
  return {name, {values.begin(), values.end()}};
}

}  // namespace

RewriteSpace::RewriteSpace(const KernelOnDevice& kernel, const Size& size,
                           std::vector<Policy> policies, RewriteOffer offer)
    : kernel_(kernel), policies_(std::move(policies)), offer_(std::move(offer)) {
  std::vector<std::int64_t> indices;
  for (const Policy& policy : policies_) {
    indices.push_back(std::ssize(launches_));
    launches_.push_back(kernel.launch(policy, size).value());
  }
  std::vector<std::int64_t> registers{0};
  registers.insert(registers.end(), register_limits.begin(), register_limits.end());
  registers.push_back(most_registers);
  space_.parameters = {parameter("launch", indices),
                       parameter("fold", {0, 1}),
                       parameter("loop", {0, 1, 4}),
                       parameter("weave", {1, 2, 4, 8, max_weave}),
                       parameter("partners", {0, 1, 2}),
                       parameter("doublings", {-5, -4, -3, -2, -1, 0, 1, 2, 3, 4}),
                       parameter("registers", registers),
                       parameter("alternates", {0, 1})};
  Configuration begun;
  add_configurations(begun);
}

void RewriteSpace::add_configurations(Configuration& begun) {
  if (begun.size() == space_.parameters.size()) {
    if (is_worth_trying(begun)) {
      space_.configurations.push_back(begun);
    }
    return;
  }
  for (std::uint32_t i = 0; i < space_.parameters[begun.size()].values.size(); ++i) {
    begun.push_back(i);
    add_configurations(begun);
    begun.pop_back();
  }
}

RewriteSpace::Point RewriteSpace::point_of(const Configuration& configuration) const {
  const auto value = [&](std::size_t i) {
    return std::get<std::int64_t>(space_.parameters[i].values[configuration[i]]);
  };
  return {value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)};
}

std::optional<std::size_t> RewriteSpace::find(const Point& point) const {
  Parameters values;
  for (const std::int64_t value :
       {point.launch, point.fold, point.loop, point.weave, point.partners, point.doublings,
        point.registers, point.alternates}) {
    values.emplace(space_.parameters[values.size()].name, value);
  }
  const auto configuration = configuration_of(space_.parameters, values);
  return configuration ? space_.find(*configuration) : std::nullopt;
}

std::uint32_t RewriteSpace::most_resident(const Rewrite& rewrite) const {
  const Target& target = kernel_.target();
  const auto threads = static_cast<std::uint32_t>(rewrite.real_block().volume());
  // An SM of 2,048 threads holds 32 blocks, and a smaller one at least 16.
  const std::uint32_t blocks = target.device.threads_per_sm >= 2048 ? 32 : 16;
  return std::min(blocks, target.device.threads_per_sm / std::max(threads, warp_size));
}

RewriteChoice RewriteSpace::choice_of(const Configuration& configuration) const {
  const Point point = point_of(configuration);
  const Launch& launch = launches_[point.launch];
  Rewrite rewrite{.block = launch.block,
                  .dimensions = launch.grid.z > 1 ? 3U : (launch.grid.y > 1 ? 2U : 1U),
                  .loop = static_cast<std::uint32_t>(point.loop),
                  .pack = 1U << std::max<std::int64_t>(point.doublings, 0),
                  .split = 1U << std::max<std::int64_t>(-point.doublings, 0),
                  .weave = static_cast<std::uint32_t>(point.weave),
                  .partners = static_cast<Partners>(point.partners),
                  .alternates = point.alternates != 0,
                  .folded = point.fold != 0 ? offer_.sizes : std::vector<FoldedArgument>{}};
  if (point.registers != 0) {
    const std::uint64_t for_a_block =
        point.registers * std::max<std::uint64_t>(rewrite.real_block().volume(), warp_size);
    rewrite.resident_blocks = static_cast<std::uint32_t>(std::max<std::uint64_t>(
        std::min<std::uint64_t>(registers_of_an_sm / for_a_block, most_resident(rewrite)), 1));
  }
  return {std::move(rewrite), policies_[point.launch], launch};
}

/// A limit is of use if it lies somewhat below what the code is likely to take. No limit at all
/// lets the assembler trade occupancy for speed.
bool RewriteSpace::suits_registers(const Point& point, const Rewrite& rewrite) const {
  if (point.registers == 0 || point.registers == most_registers) {
    return true;
  }
  const std::int64_t own = kernel_.target().function.registers;
  const std::int64_t likely = own * (1 + point.weave) / 2;
  const auto allowed = static_cast<std::int64_t>(
      registers_of_an_sm / (rewrite.resident_blocks * rewrite.real_block().volume()));
  const auto* const next = std::ranges::upper_bound(register_limits, point.registers);
  const bool is_like_next = next != register_limits.end() && allowed >= *next;
  return point.registers < likely && 2 * point.registers >= own && !is_like_next;
}

bool RewriteSpace::is_worth_trying(const Configuration& configuration) const {
  const Point point = point_of(configuration);
  if ((point.fold != 0 && offer_.sizes.empty()) || (point.weave == 1 && point.partners != 0) ||
      (point.weave > 1 && point.weave * offer_.instructions > most_woven_instructions)) {
    return false;
  }
  const auto [rewrite, policy, launch] = choice_of(configuration);
  if (!obstacle_to(rewrite, offer_).empty()) {
    return false;
  }
  const Target& target = kernel_.target();
  const std::uint64_t sms = target.device.model.sm_count;
  const std::optional<Launch> real = rewrite.real_launch(launch, UINT32_MAX);
  if (!real) {
    return false;
  }
  const std::uint64_t threads = real->block.volume();
  const std::uint32_t neighbours = rewrite.woven(Partners::neighbours);
  const bool has_thin_warps = threads >= thinnest_warp && real->blocks() <= most_thin_warps * sms;
  const bool fills_blocks = rewrite.blocks_together(0) <= launch.grid.x &&
                            rewrite.blocks_together(1) <= launch.grid.y &&
                            (threads >= least_threads || threads >= launch.block.volume() ||
                             (rewrite.split > 1 && (threads >= warp_size || has_thin_warps)));
  const bool fills_gpu = real->blocks() >= std::min(sms, launch.blocks()) &&
                         (!rewrite.alternates || real->blocks() > sms) &&
                         (rewrite.split == 1 || launch.blocks() < well_spread * sms) &&
                         real->blocks() > rewrite.loop * sms * most_resident(rewrite);
  const bool fits_shared_memory =
      target.function.static_shared_bytes * rewrite.joined_blocks() <= most_static_shared_bytes &&
      real->shared_bytes <= target.device.max_shared_bytes;
  // Neighbours that merge no access only spread a warp's accesses further.
  const bool is_wide_enough =
      neighbours > 1
          ? offer_.merged_bytes != 0 && neighbours * offer_.merged_bytes <= 2 * widest_access
          : rewrite.weave < max_weave;
  return fills_blocks && fills_gpu && fits_shared_memory && is_wide_enough &&
         suits_registers(point, rewrite);
}

std::vector<std::size_t> RewriteSpace::likely() const {
  constexpr auto along_y = static_cast<std::int64_t>(Partners::blocks_along_y);
  constexpr auto neighbours = static_cast<std::int64_t>(Partners::neighbours);
  std::vector<std::size_t> found;
  // With the block that is nearest to a usual one, of those that are in the space.
  const auto add = [&](Point point, std::uint64_t wanted_threads = 0) {
    const std::uint64_t threads =
        launches_[point.launch].block.volume() / (point.partners == neighbours ? point.weave : 1);
    point.fold = offer_.sizes.empty() ? 0 : 1;
    if (wanted_threads != 0) {
      point.doublings = std::int64_t{std::countl_zero(threads)} - std::countl_zero(wanted_threads);
    }
    while (!find(point) && point.doublings != 0) {
      point.doublings -= point.doublings > 0 ? 1 : -1;
    }
    if (const auto configuration = find(point)) {
      add_once(found, *configuration);
    }
  };
  const std::int64_t wide = widest_access / std::max(offer_.merged_bytes, 1U);
  const auto* const tighter =
      std::ranges::lower_bound(register_limits, std::int64_t{kernel_.target().function.registers});
  add({});
  add({.weave = wide, .partners = neighbours}, usual_threads);
  add({.weave = 2});
  add({.weave = 4});
  add({.loop = 1});
  add({.registers = most_registers});
  add({.registers = tighter != register_limits.begin() ? *std::prev(tighter) : 0});
  add({.weave = 2, .partners = along_y});
  add({.weave = 4, .partners = along_y});
  add({}, usual_threads);
  add({}, least_threads);
  add({}, warp_size / 2);
  add({}, thinnest_warp);
  add({.weave = std::max<std::int64_t>(wide / 2, 2), .partners = neighbours}, usual_threads);
  add({.loop = 4, .weave = 2});
  add({.weave = 8});
  for (std::int64_t launch = 1; launch < std::ssize(launches_); ++launch) {
    add({.launch = launch});
    add({.launch = launch, .weave = 4});
    add({.launch = launch, .weave = wide, .partners = neighbours}, usual_threads);
  }
  return found;
}

std::optional<std::size_t> RewriteSpace::in_other_order(std::size_t configuration) const {
  Point point = point_of(space_.configurations[configuration]);
  point.alternates = 1 - point.alternates;
  return find(point);
}

std::optional<std::size_t> RewriteSpace::unfolded(std::size_t configuration) const {
  Point point = point_of(space_.configurations[configuration]);
  return std::exchange(point.fold, 0) != 0 ? find(point) : std::nullopt;
}

}  // namespace gridtune
