// The values that the worker, the daemon, the database and the CLI pass to each other.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <gridtune/rules.hpp>

#include "client/model/keys/identity.hpp"
#include "client/model/keys/rewrite.hpp"
#include "client/model/parameter_value.hpp"

namespace gridtune {

inline double elements(const Size& size) {
  return static_cast<double>(size.x) * static_cast<double>(size.y) * static_cast<double>(size.z);
}

inline bool overlap(const SizeRange& a, const SizeRange& b) {
  const auto meet = [&](unsigned axis) {
    return a.min[axis] <= b.max[axis] && b.min[axis] <= a.max[axis];
  };
  return meet(0) && meet(1) && meet(2);
}

inline SizeRange bounding_range(std::span<const Size> sizes) {
  SizeRange range{sizes.front(), sizes.front()};
  for (const Size& size : sizes) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      range.min[axis] = std::min(range.min[axis], size[axis]);
      range.max[axis] = std::max(range.max[axis], size[axis]);
    }
  }
  return range;
}

/// A capture's winner is right at every size that its proof covers, and is served at these.
inline SizeRange sizes_near(const Size& size, unsigned dimensions) {
  constexpr std::uint64_t factor = 16;
  SizeRange range{size, size};
  for (unsigned axis = 0; axis < dimensions; ++axis) {
    range.min[axis] = (size[axis] + factor - 1) / factor;
    range.max[axis] = size[axis] * factor;
  }
  return range;
}

/// Whether more than one policy is within the contract.
inline bool leaves_geometry_open(const Contract& contract) {
  return may_cap_grid(contract) || candidate_blocks(contract, max_block_threads).size() > 1;
}

enum class PluginKind : std::uint8_t { library, manifest, capture, call };

/// How a replay of a capture or a call differs from the program's launch. By default it does not.
struct CaptureInput {
  std::vector<std::string> scrambled;  ///< the segments of memory whose contents are scrambled
  std::optional<std::uint32_t> call;   ///< the index of the other call whose arguments are used
  /// Memory that looks like floats is compared within a tolerance, and not bit for bit.
  bool has_tolerance = false;

  auto operator<=>(const CaptureInput&) const = default;
};

/// What a capture declares besides its kernel.
struct CaptureSpec {
  std::string symbol;
  Launch recorded;
  /// What the kernel's PTX allows for the recorded arguments. Its default is the recorded launch,
  /// and its least size stands for that launch's work. For a kernel that can only be rewritten, it
  /// allows that launch alone.
  std::optional<Contract> proved;
  std::string reason;  ///< what stands in the way, if no other launch is proved
  /// Each has either one scrambled segment or one other call.
  std::vector<CaptureInput> other_inputs;
};

/// A kernel as its plugin declares it. Name, contract and code hash identify one version of it.
struct KernelSpec {
  std::string name;
  Contract contract;        ///< completed; its own name pointer is null
  std::string code_hash;    ///< of the kernel's device code, in hex
  std::string fingerprint;  ///< of its source and options; may be empty
  SizeRange range;          ///< the sizes worth tuning
  std::vector<Size> sizes;  ///< if not empty, these are tuned in place of `range`
  PluginKind kind = PluginKind::library;
  /// The names of its compile-time parameters. With any, `contract` is that of their defaults.
  std::vector<std::string> parameters;
  /// Of what decides whether an output is right: the tolerance, expected values and references.
  /// A winner is served only under the criteria that it was verified by. Empty in format 1.
  std::string criteria_hash;
  /// The code hash that format 1 stored for this build, where that is another.
  std::string format_1_code_hash;
  /// Bit M is set if format 1's code hash covered all that this build runs on a GPU of compute
  /// capability M.x. Elsewhere, an equal hash does not show that the kernel is unchanged.
  std::uint32_t format_1_coverage = 0;
  /// Sentences on where the contract plainly contradicts the kernel's PTX.
  std::vector<std::string> contradictions;
  CaptureSpec capture;  ///< only where the capture itself is at hand
};

/// Whether gridtune has picked the default block, since the manifest names none and allows several.
inline bool has_assumed_default(const KernelSpec& spec) {
  return spec.kind == PluginKind::manifest && spec.contract.default_launch.block.x == 0 &&
         candidate_blocks(spec.contract, max_block_threads).size() > 1;
}

/// A kernel that is compiled with one value for each parameter.
struct Variant {
  Parameters parameters;
  Contract contract;   ///< completed
  std::string module;  ///< the hash of its cubin; empty if the program compiles it
  FunctionInfo function;
  std::vector<ArgumentType> arguments;
};

/// Cubins, by their hashes.
using Modules = std::map<std::string, std::string>;

struct Device {
  DeviceModel model;
  std::string uuid;  ///< "GPU-..." or "MIG-..."; empty for a recording
  std::uint32_t driver_version = 0;
  std::uint64_t l2_bytes = 0;
  std::uint32_t threads_per_sm = 0;
  std::uint32_t shared_bytes_per_sm = 0;
  std::uint32_t max_shared_bytes = 0;  ///< per block, after the opt-in
  std::string recorded_on;             ///< for a recording, the name of the real card
  std::string driver_release;          ///< "580.95.05"; empty if unknown
  double peak_gb_per_s = 0;            ///< of its memory, by clock and bus width; 0 if unknown
};

enum class Timer : std::uint8_t { cupti, events };
enum class CacheMode : std::uint8_t { warm, cold };

/// One kernel loaded on one device.
struct Target {
  Device device;
  FunctionInfo function;
  /// Entry i: the blocks of i + 1 warps that fit on one SM, without dynamic shared memory.
  std::vector<std::uint32_t> resident_blocks;
  Timer timer = Timer::cupti;      ///< what screens candidates
  std::string timer_note;          ///< if not CUPTI: why, and the remedy
  std::optional<Variant> variant;  ///< of a manifest's kernel
};

inline Limits limits_of(const Target& target) {
  return {target.device.model.sm_count, target.function.max_threads,
          target.device.max_shared_bytes - target.function.static_shared_bytes};
}

enum class Outcome : std::uint8_t {
  ok,
  rejected,  ///< the driver or the plugin refused the launch
  crashed,
  hung,
  wrong,    ///< it failed verification
  untimed,  ///< it ran, but gave no usable sample
  uncompiled,
};

/// One candidate at one size. Samples are nanoseconds per launch.
struct Measurement {
  Policy policy;
  Launch launch;
  Outcome outcome = Outcome::ok;
  std::string detail;  ///< why, unless the outcome is ok
  std::vector<double> screening;
  std::vector<double> bursts;
  std::vector<double> held_out;  ///< exhaustive sweeps only; never used to pick
  Parameters parameters;
};

/// Percentages, from the CUPTI Range Profiler.
struct Counters {
  double dram_throughput = 0;
  double sm_throughput = 0;
  double achieved_occupancy = 0;
  double l2_hit_rate = 0;
};

enum class Decision : std::uint8_t {
  faster,           ///< a new winner, significantly faster than the default and any incumbent
  kept_incumbent,   ///< nothing beat the policy that was being served
  default_is_best,  ///< the winner is the default policy
  chosen,           ///< by a user, whatever its speed
};

/// The winner of one size.
struct Result {
  std::string kernel;
  std::string device;  ///< the model's name; "replay:NAME" marks a replayed result
  Size size;
  SizeRange range;  ///< verified, and so served
  Policy policy;
  Launch launch;
  Policy default_policy;
  double time_ns = 0;
  std::optional<double> default_time_ns;
  std::uint32_t evaluations = 0;  ///< distinct launches timed
  std::uint32_t candidates = 0;   ///< distinct launches in the space
  Decision decision = Decision::faster;
  std::uint32_t ties = 0;  ///< other launches that were not significantly slower
  bool bit_identical = true;
  bool exhaustive = false;
  bool pinned = false;     ///< served throughout its range, whatever sweeps find
  bool disturbed = false;  ///< timed on a busy or throttled GPU, so worth tuning again
  bool stale = false;      ///< tuned under another driver, so worth tuning again
  CacheMode cache = CacheMode::warm;
  Timer timer = Timer::cupti;
  double occupancy = 0;          ///< theoretical, of the winner's launch, 0 to 1
  std::optional<double> regret;  ///< replays only: on the held-out samples; 0.01 is 1%
  std::optional<Counters> counters;
  std::optional<Counters> default_counters;
  Parameters parameters;
  std::optional<Variant> variant;  ///< if it has parameters, and gridtune has compiled it
  /// What one launch must read and write, by the roles of its buffers; 0 if unknown.
  std::uint64_t moved_bytes = 0;
  double peak_gb_per_s = 0;         ///< as in `Device`
  bool fits_in_l2 = false;          ///< all of its buffers together
  bool default_is_assumed = false;  ///< see `has_assumed_default`
  /// Of the list of configurations that a call's winner was chosen from; 0 while more are to come.
  std::uint64_t list_hash = 0;
  std::uint64_t build_hash = 0;  ///< of that winner's code
  /// Fastest first. A launch gets the first whose folded arguments it has, and otherwise the above.
  std::vector<RewrittenWinner> rewritten;
};

/// The winner's effective bandwidth.
inline std::optional<double> gb_per_s(const Result& result) {
  if (result.moved_bytes == 0 || !(result.time_ns > 0)) {
    return std::nullopt;
  }
  return static_cast<double>(result.moved_bytes) / result.time_ns;
}

/// Of the memory's peak bandwidth. It may be above 1 where data stays in a cache.
inline std::optional<double> share_of_peak(const Result& result) {
  const std::optional<double> reached = gb_per_s(result);
  return reached && result.peak_gb_per_s > 0 ? std::optional{*reached / result.peak_gb_per_s}
                                             : std::nullopt;
}

/// The hashes of the cubins that serving this winner takes, and of its rewritten PTX.
inline std::vector<std::string> modules_of(const Target& target, const Result& winner) {
  std::vector<std::string> hashes;
  for (const std::optional<Variant>* variant : {&target.variant, &winner.variant}) {
    if (*variant && !(*variant)->module.empty() && !target.device.model.replayed()) {
      hashes.push_back((*variant)->module);
    }
  }
  for (const RewrittenWinner& each : winner.rewritten) {
    hashes.insert(hashes.end(), {each.module, each.ptx});
  }
  return hashes;
}

/// Whether two winners would run alike.
inline bool same_choice(const Result& a, const Result& b) {
  return a.policy == b.policy && a.parameters == b.parameters &&
         std::ranges::equal(a.rewritten, b.rewritten, {}, &RewrittenWinner::rewrite,
                            &RewrittenWinner::rewrite);
}

inline bool is_default(const Result& result) {
  return result.decision == Decision::default_is_best ||
         (result.default_time_ns && result.policy == result.default_policy && !result.variant);
}

/// None is claimed where the winner is the default, or the default was not timed.
inline std::optional<double> speed_up(const Result& result) {
  if (is_default(result) || !result.default_time_ns || !(result.time_ns > 0)) {
    return std::nullopt;
  }
  return *result.default_time_ns / result.time_ns;
}

/// The same with the winner's fastest rewrite, if it has one.
inline std::optional<double> best_speed_up(const Result& result) {
  return result.rewritten.empty()
             ? speed_up(result)
             : speed_up(result).value_or(1) * result.rewritten.front().speed_up;
}

/// The winner that a client would get for `size`, or null.
inline const Result* served_winner(const std::vector<Result>& winners, const Size& size) {
  const auto rank = [&size](const Result& winner) {
    return std::pair{!winner.pinned, size_distance(winner.size, size)};
  };
  const Result* best = nullptr;
  for (const Result& winner : winners) {
    if (winner.range.contains(size) && (best == nullptr || rank(winner) < rank(*best))) {
      best = &winner;
    }
  }
  return best;
}

/// A size that ended without a winner. Whatever was served for it before stays.
struct Failure {
  std::string kernel;
  std::optional<Size> size;  ///< none: the whole kernel
  std::string reason;
  bool deferred = false;  ///< nothing is wrong with the kernel: no memory or no time was left
};

/// One of `count` shares of a kernel's sizes, which together cover what a whole sweep would.
struct Part {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

/// What a user may ask of a sweep.
struct SweepOptions {
  bool exhaustive = false;
  CacheMode cache = CacheMode::warm;
  bool counters = false;
  std::optional<std::uint32_t> max_evaluations;  ///< per size
  std::uint64_t seed = 0;
  std::optional<Policy> pin;                  ///< verify and pin this, in place of a search
  bool yields = false;                        ///< give the GPU up at the first disturbance
  std::optional<std::uint64_t> memory_limit;  ///< a size that needs more device bytes is deferred
  Part part;
  bool rewrites = true;  ///< also try rewritten code, where there is PTX
};

}  // namespace gridtune
