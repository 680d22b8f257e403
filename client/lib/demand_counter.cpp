#include "client/lib/demand_counter.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace gridtune::client {
namespace {

// Rare sizes are counted exactly, and a million launches to about 2%.
constexpr std::uint64_t exact_launches = 512;
constexpr std::uint32_t sample_weight = 1024;
// Bounds what a query pays once the hash table is nearly full. The step skips adjacent slots.
constexpr std::uint32_t max_probes = 8;
constexpr std::uint32_t probe_step = 97;

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t random_state = 0;

/// The gap between samples is random, so that a loop over a few sizes cannot keep step with it. Its
/// mean is `sample_weight`.
std::int32_t draw_gap() {
  random_state = (random_state * 6364136223846793005U) + 1442695040888963407U;  // Knuth's MMIX
  return static_cast<std::int32_t>(1 + ((random_state >> 32U) % ((2 * sample_weight) - 1)));
}

/// Starts the next gap, and returns the launches that the present one stands for.
std::uint32_t take_sample(std::int32_t& countdown) {
  if (random_state != 0) {
    countdown = draw_gap();
    return sample_weight;
  }
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  random_state = reinterpret_cast<std::uintptr_t>(&countdown) + now.tv_nsec;
  // A new thread starts in mid-gap, or short-lived ones would be counted short.
  const std::int32_t first = draw_gap();
  countdown = std::min(first, draw_gap());
  return 1;
}

}  // namespace

bool DemandCounter::count_slowly(std::uint64_t x, std::uint64_t y, std::uint64_t z,
                                 bool served_default) {
  const Size size{x, y, z};
  const std::uint32_t key = key_of(size, served_default);
  for (std::uint32_t probe = 0; probe < max_probes; ++probe) {
    const std::uint32_t slot = (key + (probe * probe_step)) % slots;
    Tally& tally = tallies_[slot];
    std::uint32_t found = keys_[slot].load(std::memory_order_relaxed);
    if (found == 0 && keys_[slot].compare_exchange_strong(found, key)) {
      tally.size = size;
      ++tally.launches;
      tally.first_seen_by = ::getpid();
      return served_default && has_work(size);
    }
    if (found == key) {
      if (++tally.launches >= exact_launches) {
        keys_[slot] = key | sampled;
      }
      return false;
    }
    if (found == (key | sampled)) {
      // For the first slot, `count` has already counted down.
      countdown -= probe == 0 ? 0 : 1;
      if (countdown <= 0) {
        tally.launches += take_sample(countdown);
      }
      return false;
    }
  }
  return false;
}

std::vector<DemandCount> DemandCounter::unreported(Launches& taken) const {
  std::vector<DemandCount> counts;
  for (std::uint32_t slot = 0; slot < slots; ++slot) {
    const Tally& tally = tallies_[slot];
    taken[slot] = tally.first_seen_by != 0 ? tally.launches.load() : reported_[slot];
    if (taken[slot] != reported_[slot] && has_work(tally.size)) {
      counts.push_back({tally.size, taken[slot] - reported_[slot], (keys_[slot] & 1U) != 0});
    }
  }
  return counts;
}

void DemandCounter::forget_inherited(pid_t self) {
  for (std::uint32_t slot = 0; slot < slots; ++slot) {
    if (const pid_t first = tallies_[slot].first_seen_by; first != 0 && first != self) {
      reported_[slot] = tallies_[slot].launches;
    }
  }
}

}  // namespace gridtune::client
