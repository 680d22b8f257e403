#include "client/cli/text/counters_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/cli/text/text_table.hpp"

namespace gridtune::cli {
namespace {

/// Real kernels seldom sustain much more than this share of a unit's peak.
constexpr double saturated_percent = 80;
/// Nsight Compute's rule: with both units below this, a kernel waits on latency.
constexpr double busy_percent = 60;
/// A few times the cost of an empty launch.
constexpr double tiny_kernel_ns = 4000;
/// Above this hit rate, DRAM's throughput says little about the kernel's traffic.
constexpr double cached_percent = 80;
constexpr double low_occupancy_percent = 40;

}  // namespace

std::string limit_sentence(const Counters& counters, double time_ns) {
  const double busiest = std::max(counters.dram_throughput, counters.sm_throughput);
  const bool memory = counters.dram_throughput >= counters.sm_throughput;
  const char* unit = memory ? "Memory bandwidth" : "The SMs' throughput";
  if (busiest >= saturated_percent) {
    return fmt::format("{} limits it, at {:.0f}% of peak: geometry has nothing left to give; {}.",
                       unit, busiest, memory ? "move fewer bytes" : "run fewer instructions");
  }
  if (busiest >= busy_percent) {
    return fmt::format("{} mostly limits it, at {:.0f}% of peak: geometry has little left to give.",
                       unit, busiest);
  }
  if (time_ns < tiny_kernel_ns) {
    return "The cost of a launch limits so short a kernel: geometry has little left to give; "
           "fuse or batch launches.";
  }
  if (counters.achieved_occupancy < low_occupancy_percent) {
    return fmt::format(
        "Latency limits it, at {:.0f}% occupancy: geometry can give more only with more parallel "
        "work, or fewer registers or shared bytes per block.",
        counters.achieved_occupancy);
  }
  if (counters.l2_hit_rate >= cached_percent) {
    return fmt::format(
        "It runs from L2 ({:.0f}% hits), so the cache or atomics limit it rather than DRAM or the "
        "SMs: geometry has little left to give.",
        counters.l2_hit_rate);
  }
  return "Latency limits it although the SMs hold enough warps: geometry has little left to give; "
         "look at access patterns, atomics and barriers.";
}

std::string counters_text(const Result& result) {
  if (!result.counters) {
    return {};
  }
  TextTable table{{{"counters"},
                   {"DRAM throughput", Align::right},
                   {"SM throughput", Align::right},
                   {"achieved occupancy", Align::right},
                   {"L2 hit rate", Align::right}}};
  const auto add = [&table](const char* name, const Counters& counters) {
    const auto percent = [](double value) { return fmt::format("{:.1f}%", value); };
    table.add({name, percent(counters.dram_throughput), percent(counters.sm_throughput),
               percent(counters.achieved_occupancy), percent(counters.l2_hit_rate)});
  };
  add("winner", *result.counters);
  if (result.default_counters) {
    add("default", *result.default_counters);
  }
  return table.text() + line(limit_sentence(*result.counters, result.time_ns));
}

}  // namespace gridtune::cli
