#include "client/protocol/model_json.hpp"

#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune {
namespace {

template <class Triple>
void read_triple(const Json& json, Triple& triple) {
  if (!json.is_array() || json.size() != 3) {
    throw Error("a size, grid or block must be three whole numbers");
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    read_value(json[axis], triple[axis]);
  }
}

/// A contract is written field by field, its lists without their unused tails.
template <class Item, std::size_t N, class Read>
void read_list(const Json& json, const char* key, Item (&items)[N], Read read) {
  const Json& list = required_field(json, key);
  try {
    if (!list.is_array() || list.size() > N) {
      throw Error("expected a list of at most {} items", N);
    }
    for (std::size_t i = 0; i < list.size(); ++i) {
      read(list[i], items[i]);
    }
  } catch (const std::exception&) {
    rethrow_at_key(key);
  }
}

}  // namespace

void to_json(Json& json, const Size& value) { json = {value.x, value.y, value.z}; }
void from_json(const Json& json, Size& value) { read_triple(json, value); }
void to_json(Json& json, const Dim3& value) { json = {value.x, value.y, value.z}; }
void from_json(const Json& json, Dim3& value) { read_triple(json, value); }

void to_json(Json& json, const Contract& value) {
  json = {{"dimensions", value.dimensions},
          {"min_threads", value.min_threads},
          {"max_threads", value.max_threads},
          {"flags", value.flags},
          {"index_width", value.index_width},
          {"max_blocks", value.block_limit},
          {"default", Policy::from_c(value.default_launch)},
          {"blocks", Json::array()},
          {"shared_terms", Json::array()}};
  for (const gridtune_axis& axis : value.axes) {
    json["axes"].push_back({{"mapping", axis.mapping},
                            {"items", axis.items},
                            {"grid_stride", axis.grid_stride != 0},
                            {"block_divides", axis.block_divides != 0},
                            {"min", axis.min_size},
                            {"max", axis.max_size},
                            {"multiple", axis.size_multiple}});
  }
  for (const gridtune_bounds& side : value.block_sides) {
    json["sides"].push_back({{"min", side.min}, {"max", side.max}, {"multiple", side.multiple}});
  }
  for (const Dim3 block : value.listed_blocks) {
    if (block.x != 0) {
      json["blocks"].push_back(block);
    }
  }
  for (const gridtune_term& term : value.shared_terms) {
    if (term.factor != 0) {
      json["shared_terms"].push_back({{"factor", term.factor}, {"powers", term.powers}});
    }
  }
}

void from_json(const Json& json, Contract& value) {
  value = {};
  read_field(json, "dimensions", value.dimensions);
  read_field(json, "min_threads", value.min_threads);
  read_field(json, "max_threads", value.max_threads);
  read_field(json, "flags", value.flags);
  read_field(json, "index_width", value.index_width);
  read_field(json, "max_blocks", value.block_limit);
  value.default_launch = read_required<Policy>(json, "default").to_c();
  read_list(json, "axes", value.axes, [](const Json& item, gridtune_axis& axis) {
    axis = {read_required<std::uint32_t>(item, "mapping"),
            read_required<std::uint32_t>(item, "items"),
            read_required<bool>(item, "grid_stride") ? 1U : 0U,
            read_required<bool>(item, "block_divides") ? 1U : 0U,
            read_required<std::uint64_t>(item, "min"),
            read_required<std::uint64_t>(item, "max"),
            read_required<std::uint64_t>(item, "multiple")};
  });
  read_list(json, "sides", value.block_sides, [](const Json& item, gridtune_bounds& side) {
    side = {read_required<std::uint32_t>(item, "min"), read_required<std::uint32_t>(item, "max"),
            read_required<std::uint32_t>(item, "multiple")};
  });
  read_list(json, "blocks", value.listed_blocks,
            [](const Json& item, gridtune_dim3& block) { block = item.get<Dim3>(); });
  read_list(json, "shared_terms", value.shared_terms, [](const Json& item, gridtune_term& term) {
    term.factor = read_required<std::uint32_t>(item, "factor");
    const auto powers = read_required<std::vector<std::uint8_t>>(item, "powers");
    if (powers.size() != std::size(term.powers)) {
      throw Error("a term has {} powers, not {}", powers.size(), std::size(term.powers));
    }
    std::ranges::copy(powers, term.powers);
  });
  value = complete(value);
}

GRIDTUNE_JSON_ENUM(Strategy, "exact", "grid-stride", "fixed-grid");
GRIDTUNE_JSON_ENUM(Timer, "cupti", "events");
GRIDTUNE_JSON_ENUM(CacheMode, "warm", "cold");
GRIDTUNE_JSON_ENUM(Outcome, "ok", "rejected", "crashed", "hung", "wrong", "untimed", "uncompiled");
GRIDTUNE_JSON_ENUM(PluginKind, "library", "manifest", "capture", "call");
GRIDTUNE_JSON_ENUM(Decision, "faster", "kept-incumbent", "default-is-best", "chosen");
GRIDTUNE_JSON_ENUM(Disturbance, "none", "other-program", "throttled");
GRIDTUNE_JSON_ENUM(Flaw, "none", "rejected", "wrote-outside", "read-outside", "changed-input",
                   "unwritten", "stray-write", "not-finite", "wrong-value", "not-bit-exact",
                   "failed-check", "no-output");

GRIDTUNE_JSON_STRUCT(TypedSize, size, dimensions);
GRIDTUNE_JSON_STRUCT(Launch, grid, block, shared_bytes);
GRIDTUNE_JSON_STRUCT(Policy, block, strategy, blocks_per_sm, grid);
GRIDTUNE_JSON_STRUCT(SizeRange, min, max);
GRIDTUNE_JSON_STRUCT(DeviceModel, name, compute_major, compute_minor, sm_count);
GRIDTUNE_JSON_STRUCT(FunctionInfo, symbol, registers, static_shared_bytes, local_bytes,
                     max_threads);
GRIDTUNE_JSON_STRUCT(ArgumentType, name, bytes);
GRIDTUNE_JSON_STRUCT(Variant, parameters, contract, module, function, arguments);
GRIDTUNE_JSON_ENUM(Partners, "blocks-along-x", "blocks-along-y", "neighbours");
GRIDTUNE_JSON_STRUCT(FoldedArgument, parameter, offset, length, value, is_real);

#define GRIDTUNE_REWRITE_FIELDS(FIELD)                                              \
  NLOHMANN_JSON_PASTE(FIELD, block, dimensions, loop, pack, split, weave, partners, \
                      resident_blocks, alternates, folded)

void to_json(Json& json, const Rewrite& value) { GRIDTUNE_REWRITE_FIELDS(GRIDTUNE_WRITE_FIELD) }

void from_json(const Json& json, Rewrite& value) {
  GRIDTUNE_REWRITE_FIELDS(GRIDTUNE_READ_FIELD)

  if (const std::string_view problem = value.problem(); !problem.empty()) {
    throw Error("{}", problem);
  }
}

GRIDTUNE_JSON_STRUCT(RewrittenWinner, rewrite, policy, module, ptx, speed_up);
GRIDTUNE_JSON_STRUCT(RewriteOffer, obstacle, order_obstacle, loop_obstacle, pack_obstacle,
                     split_obstacle, weave_obstacle, neighbours_obstacle, uses_warps, has_barrier,
                     has_shared_memory, instructions, merged_bytes, sizes);
GRIDTUNE_JSON_STRUCT(CaptureInput, scrambled, call, has_tolerance);
GRIDTUNE_JSON_STRUCT(CaptureSpec, symbol, recorded, proved, reason, other_inputs);

#define GRIDTUNE_SPEC_FIELDS(FIELD)                                                      \
  NLOHMANN_JSON_PASTE(FIELD, name, contract, code_hash, fingerprint, range, sizes, kind, \
                      parameters, criteria_hash, format_1_code_hash, format_1_coverage)

void to_json(Json& json, const KernelSpec& value) {
  GRIDTUNE_SPEC_FIELDS(GRIDTUNE_WRITE_FIELD)
  if (!value.contradictions.empty()) {
    json["contradictions"] = value.contradictions;
  }
  if (!value.capture.symbol.empty()) {
    json["capture"] = value.capture;
  }
}

void from_json(const Json& json, KernelSpec& value) {
  GRIDTUNE_SPEC_FIELDS(GRIDTUNE_READ_FIELD)

  read_field(json, "contradictions", value.contradictions);
  read_field(json, "capture", value.capture);
}

GRIDTUNE_JSON_STRUCT(Device, model, uuid, driver_version, l2_bytes, threads_per_sm,
                     shared_bytes_per_sm, max_shared_bytes, recorded_on, driver_release,
                     peak_gb_per_s);
GRIDTUNE_JSON_STRUCT(Target, device, function, resident_blocks, timer, timer_note, variant);
GRIDTUNE_JSON_STRUCT(Measurement, policy, launch, outcome, detail, screening, bursts, held_out,
                     parameters);
GRIDTUNE_JSON_STRUCT(Counters, dram_throughput, sm_throughput, achieved_occupancy, l2_hit_rate);
GRIDTUNE_JSON_STRUCT(Failure, kernel, size, reason, deferred);
GRIDTUNE_JSON_STRUCT(Part, index, count);
GRIDTUNE_JSON_STRUCT(SweepOptions, exhaustive, cache, counters, max_evaluations, seed, pin, yields,
                     memory_limit, part, rewrites);
GRIDTUNE_JSON_STRUCT(Problem, size, baseline, cache, memory_limit, is_own_reference, rewrite);
GRIDTUNE_JSON_STRUCT(Verdict, flaw, bit_identical, buffer, index, count, length, reference_span,
                     expected, actual, message);
GRIDTUNE_JSON_STRUCT(Prepared, baseline, baseline_ns, bytes, moved_bytes, zero_inputs);
GRIDTUNE_JSON_STRUCT(Burst, launch, launches, warm_ups);
GRIDTUNE_JSON_STRUCT(Timing, outcome, detail, samples);

#define GRIDTUNE_RESULT_FIELDS(action)                                                            \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(                                                       \
      action, kernel, device, size, range, policy, launch, default_policy, time_ns,               \
      default_time_ns, evaluations, candidates, decision, ties, bit_identical, exhaustive, cache, \
      timer, occupancy, regret, counters, default_counters, pinned, disturbed, stale, parameters, \
      variant, moved_bytes, peak_gb_per_s, fits_in_l2, default_is_assumed))

void to_json(Json& json, const Result& value) {
  GRIDTUNE_RESULT_FIELDS(GRIDTUNE_WRITE_FIELD)
  // What scripts read stands at the top level too.
  json["block"] = value.launch.block;
  json["grid"] = value.launch.grid;
  json["strategy"] = strategy_word(value.policy.strategy);
  json["blocks_per_sm"] = value.policy.blocks_per_sm;
  json["replayed"] = value.device.starts_with(replay_prefix);
  json["gb_per_s"] = gb_per_s(value);
  json["share_of_peak"] = share_of_peak(value);
  if (value.list_hash != 0) {
    json["list_hash"] = value.list_hash;
    json["build_hash"] = value.build_hash;
  }
  if (!value.rewritten.empty()) {
    json["rewritten"] = value.rewritten;
  }
}

void from_json(const Json& json, Result& value) {
  GRIDTUNE_RESULT_FIELDS(GRIDTUNE_READ_FIELD)

  read_field(json, "list_hash", value.list_hash);
  read_field(json, "build_hash", value.build_hash);
  read_field(json, "rewritten", value.rewritten);
}

}  // namespace gridtune
