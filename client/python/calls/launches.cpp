// The launches that a build allows at one call, by its author's contract or by a proof.
#include <cstring>

#include <gridtune/plan.hpp>

#include "client/formats/call/call.hpp"
#include "client/model/advice.hpp"
#include "client/protocol/hex.hpp"
#include "client/ptx/launches/proved_kernel.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/python/calls/driver_errors.hpp"
#include "client/python/calls/functions.hpp"
#include "client/python/calls/kernel_spec.hpp"
#include "client/python/calls/rewritten.hpp"

namespace gridtune::calls {
namespace {

/// Enough to fill the GPU, for a stride loop whose end is not among the arguments.
constexpr std::uint32_t usual_blocks_per_sm = 8;

struct Allowed {
  Contract general;  ///< it names the winners
  Contract here;     ///< its least size is the call's
  Launch usual;
  std::function<bool(const Launch&)> covers = [](const Launch& /*launch*/) { return true; };
  bool is_idle = false;  ///< no thread passes its guard
};

Launch default_launch(const Contract& contract, const Size& size, const Limits& limits) {
  const auto policy = default_policy(contract, limits.max_threads);
  Launch launch;
  const Refusal refusal =
      policy ? Plan{contract, *policy, limits}.launch(size, launch) : Refusal::too_many_threads;
  return refusal == Refusal::none
             ? launch
             : throw Error("it cannot launch at {}: {}", to_text(size), describe(refusal));
}

Allowed by_contract(const std::string& bytes, const Size& size, const Limits& limits) {
  Contract declared;
  std::memcpy(static_cast<gridtune_contract*>(&declared), bytes.data(),
              std::min(bytes.size(), sizeof(gridtune_contract)));
  Allowed allowed{complete(declared), complete(declared)};
  if (const char* problem = contract_problem(allowed.general)) {
    throw Error("its contract is impossible: {}", problem);
  }
  allowed.usual = default_launch(allowed.general, size, limits);
  for (unsigned axis = 0; axis < allowed.here.dimensions; ++axis) {
    allowed.here.axes[axis].min_size = size[axis];
  }
  return allowed;
}

/// A launch that does all the work, where the code shows where that ends.
std::optional<Launch> derived_launch(const ptx::ProvedKernel& kernel, const ptx::Bounds& bounds,
                                     const Limits& limits) {
  const ptx::Proof& proof = kernel.proof();
  const auto read =
      static_cast<std::size_t>(std::ranges::count(proof.axes, true, &ptx::AxisProof::is_read));
  if (read == 0 ||
      (proof.unit != ptx::Unit::thread && proof.unit != ptx::Unit::thread_in_1d_launch &&
       proof.unit != ptx::Unit::warp)) {
    return std::nullopt;
  }
  constexpr std::array<std::uint32_t, 3> sides{256, 16, 4};  // by the number of axes
  Launch launch{Dim3{1}, Dim3{1}};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const ptx::AxisProof& proved = proof.axes.at(axis);
    const std::optional<ptx::Bound>& bound = bounds.at(axis);
    if (!proved.is_read) {
      continue;
    }
    if (!proved.any_block || !(bound || proved.any_grid)) {
      return std::nullopt;
    }
    launch.block[axis] = std::min(sides.at(read - 1), limits.max_threads);
    const std::uint64_t each = std::max<std::uint64_t>(kernel.total(launch, axis), 1);
    const std::uint64_t blocks = bound ? (bound->end + each - 1) / each
                                       : std::uint64_t{usual_blocks_per_sm} * limits.sm_count;
    const std::uint64_t most =
        proof.most_blocks != 0 ? proof.most_blocks : (axis == 0 ? INT32_MAX : UINT16_MAX);
    if ((blocks > most && !proved.any_grid) ||
        (bound && std::min(blocks, most) * each > bound->most_total)) {
      return std::nullopt;
    }
    launch.grid[axis] = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(blocks, 1, most));
  }
  return launch;
}

Allowed by_proof(const ptx::ProvedKernel& kernel, const Build& build, bool has_launch,
                 bool rewrites, const Limits& limits) {
  const ptx::Bounds bounds = kernel.bounds(build.arguments);
  const auto launch =
      has_launch ? std::optional{build.launch} : derived_launch(kernel, bounds, limits);
  if (!launch) {
    throw Error("{}", kernel.proof().obstacle ? kernel.reason()
                                              : "its code does not show how many threads it needs");
  }
  const auto freedom = rewrites ? kernel.tunable_as(*launch) : kernel.freedom_of(*launch);
  const auto here =
      freedom ? std::optional{kernel.contract(*freedom, *launch, bounds)} : std::nullopt;
  if (!here || contract_problem(*here) != nullptr) {
    throw Error("{}", kernel.reason());
  }
  const auto covers = [=, &kernel](const Launch& other) {
    return kernel.covers(*freedom, *launch, bounds, other);
  };
  return {kernel.contract(*freedom), *here, *launch, covers,
          std::ranges::any_of(bounds, [](const auto& each) { return each && each->end == 0; })};
}

Json plan_with_winner(const Request& request, const Build& build, const Allowed& allowed,
                      const DeviceModel& device, const Limits& limits) {
  const auto stem = request.get<std::string>("kernel");
  const bool has_choice = leaves_geometry_open(allowed.here) || request.get<bool>("rewrites");
  auto* const original = reinterpret_cast<void*>(request.get<std::uintptr_t>("original"));
  constexpr std::size_t digits_in_a_name = 12;
  const Size size = only_size(allowed.here);
  const std::string name = fmt::format(
      "{}@{}", stem.substr(0, stem.find('@')),
      hash_text(hash_bytes(stem, contract_hash(allowed.general))).substr(0, digits_in_a_name));
  Json plan{{"kernel", spec_of_call(name, allowed.general, size)},
            {"size", size},
            {"launches", allowed.here},
            {"is_open", has_choice && !allowed.usual.empty() && !allowed.is_idle},
            {"default", allowed.usual},
            {"winner", nullptr},
            {"bounded_by", Json::array()}};
  for (const StoredWinner& stored : stored_winners(
           name, device, size, 0, original != nullptr ? Cubins::read : Cubins::skipped)) {
    const TableWinner& winner = stored.winner;
    Launch launch;
    if (stored.need == Need::nothing &&
        Plan{allowed.here, winner.policy, limits}.launch(size, launch) == Refusal::none &&
        allowed.covers(launch)) {
      const char* origin = winner.pinned ? "pinned" : (winner.size == size ? "tuned" : "nearest");
      plan["winner"] = {
          {"launch", launch},
          {"strategy", strategy_word(winner.policy.strategy)},
          {"origin", origin},
          {"size", winner.size},
          {"rewritten",
           original != nullptr ? load_rewritten(stored, build, original, launch) : Json()}};
      break;
    }
  }
  return plan;
}

}  // namespace

Json plan_launches(const Request& request) {
  const Gpu gpu = required_gpu();
  const auto build = request.get<Build>("build");
  const Limits limits{gpu.model.sm_count, build.function.max_threads,
                      gpu.max_shared_bytes - build.function.static_shared_bytes};
  if (const auto contract = request.get<std::optional<std::string>>("contract")) {
    return plan_with_winner(request, build,
                            by_contract(from_hex(*contract), request.get<Size>("size"), limits),
                            gpu.model, limits);
  }
  if (request.blobs[0].empty()) {
    throw Error("its PTX is not at hand");
  }
  const ptx::Module module = ptx::read_module(request.blobs[0]);
  const ptx::ProvedKernel kernel{module, build.function.symbol};
  Json plan = plan_with_winner(request, build,
                               by_proof(kernel, build, request.get<bool>("has_launch"),
                                        request.get<bool>("rewrites"), limits),
                               gpu.model, limits);
  std::ranges::transform(kernel.bounding_arguments(), std::back_inserter(plan["bounded_by"]),
                         &ptx::ArgumentBytes::parameter);
  return plan;
}

}  // namespace gridtune::calls
