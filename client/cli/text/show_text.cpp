#include "client/cli/text/show_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/cli/text/variant_times.hpp"
#include "client/model/text.hpp"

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

constexpr std::size_t most_reasons_per_outcome = 4;
constexpr std::size_t most_launches_per_reason = 3;

/// On every architecture that CUDA 12 supports, an SM has four partitions of 16 Ki registers, and
/// hands them to warps in units of 256.
std::uint32_t threads_that_registers_allow(std::uint32_t registers) {
  constexpr std::uint32_t partitions = 4;
  constexpr std::uint32_t partition_registers = 16 * 1024;
  constexpr std::uint32_t unit = 256;
  const std::uint32_t units = std::max(((registers * warp_size) + unit - 1) / unit, 1U);
  return partition_registers / unit / units * partitions * warp_size;
}

std::string resources_text(const Shown& shown) {
  const Result& result = shown.result;
  const FunctionInfo& function =
      result.variant ? result.variant->function : shown.served.target.function;
  std::string text = fmt::format(
      "{} per thread, {} + {} bytes of static + dynamic shared memory, {:.0f}% occupancy\n",
      counted(function.registers, "register"), function.static_shared_bytes,
      result.launch.shared_bytes, 100 * result.occupancy);
  if (function.local_bytes != 0) {
    text += fmt::format("{} bytes of local memory per thread\n", function.local_bytes);
  }
  const Contract& contract = result.variant ? result.variant->contract : shown.served.contract;
  const std::size_t left_out = std::ranges::count_if(
      candidate_blocks(contract, max_block_threads),
      [&function](Dim3 block) { return block.volume() > function.max_threads; });
  if (left_out != 0) {
    const bool by_registers =
        threads_that_registers_allow(function.registers) <= function.max_threads;
    text += fmt::format("Left out: {} above {} threads, the limit set by {}.\n",
                        counted(left_out, "block"), function.max_threads,
                        by_registers ? fmt::format("{} registers per thread", function.registers)
                                     : "the kernel's launch bounds");
  }
  return text;
}

std::string rewrites_text(const Result& result) {
  std::string text;
  for (const RewrittenWinner& each : result.rewritten) {
    text += line(fmt::format("{}, it takes {}{}: {}.",
                             text.empty() ? "Rewritten" : "With other arguments",
                             time_text(result.time_ns / each.speed_up),
                             each.policy != result.policy ? ", from " + to_text(each.policy) : "",
                             to_text(each.rewrite)));
  }
  return text;
}

std::string failed_candidates_text(const std::vector<Measurement>& measurements) {
  std::map<Outcome, Groups<std::string>> launches_by_reason;
  for (const Measurement& measured : measurements) {
    if (measured.outcome != Outcome::ok) {
      launches_by_reason[measured.outcome].add(measured.detail, candidate_words(measured));
    }
  }
  std::string text;
  for (const auto& [outcome, groups] : launches_by_reason) {
    const std::size_t total = std::ranges::count(measurements, outcome, &Measurement::outcome);
    text += fmt::format("{} {}:\n", counted(total, "candidate"), outcome_words(outcome));
    std::size_t reasons = 0;
    for (const auto& [reason, launches] : groups) {
      if (++reasons <= most_reasons_per_outcome) {
        text += line("  " + joined({some_of(launches, most_launches_per_reason), reason}, ": "));
      }
    }
    if (reasons > most_reasons_per_outcome) {
      text += fmt::format("  and {}, which --json lists\n",
                          counted(reasons - most_reasons_per_outcome, "more reason"));
    }
  }
  return text;
}

std::string measurements_text(const Shown& shown, Style style) {
  if (!shown.result.variant) {
    return heat_map(surface_of(shown), style);
  }
  TextTable table{{{"time", Align::right}, {"variant"}, {"launch"}, {""}}};
  for (const RankedVariant& row : fastest_variants(shown)) {
    table.add({time_text(row.time_ns), row.parameters, row.launch, row.mark});
  }
  return table.text();
}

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

std::string show_text(const Shown& shown, Style style) {
  const Target& target = shown.served.target;
  const Result& result = shown.result;
  const std::string heading =
      line(fmt::format("{} ({}) on {}", shown.spec.name, contract_words(shown.served.contract),
                       device_words(target.device.model.name, target.device.recorded_on)));
  const std::string size =
      fmt::format("At {} the winner is {}; {} of {} {} were timed.\n", to_text(result.size),
                  to_text(result.launch), result.evaluations, result.candidates,
                  result.variant ? "variants" : "launches");
  const std::string map = shown.measurements.empty() ? "Its measurements are no longer stored.\n"
                                                     : measurements_text(shown, style);
  return joined(
      {heading, results_text(shown.served.winners), size + resources_text(shown),
       rewrites_text(result), map, failed_candidates_text(shown.measurements),
       counters_text(result), target.timer_note.empty() ? "" : line("note: " + target.timer_note)},
      "\n");
}

}  // namespace gridtune::cli
