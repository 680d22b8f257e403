#include <algorithm>
#include <array>
#include <cmath>

#include "client/model/error.hpp"
#include "daemon/exchange/peer_file.hpp"
#include "daemon/tuning/variants/parameter_search.hpp"

namespace gridtune {
namespace {

/// Reads a block's shape from Kernel Tuner's parameters for its sides; zeros if there are none.
Dim3 block_of(const Parameters& parameters) {
  constexpr std::array names{"block_size_x", "block_size_y", "block_size_z"};
  std::array<std::uint32_t, 3> sides{1, 1, 1};
  bool any = false;
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    const auto found = parameters.find(names[axis]);
    if (found != parameters.end() && std::holds_alternative<std::int64_t>(found->second)) {
      sides[axis] = static_cast<std::uint32_t>(std::get<std::int64_t>(found->second));
      any = true;
    }
  }
  return any ? Dim3{sides[0], sides[1], sides[2]} : Dim3{0, 0, 0};
}

}  // namespace

Result search_peer_results(const PeerResults& peer, const SweepOptions& options,
                           const std::function<void(double fraction)>& progressed) {
  Result result{.kernel = peer.kernel, .size = peer.size, .time_ns = HUGE_VAL};
  result.candidates = static_cast<std::uint32_t>(peer.times_ns.size());
  const std::uint32_t budget =
      std::min(options.max_evaluations.value_or(usual_evaluations), result.candidates);
  ParameterSearch search{peer.space, options.seed};
  std::optional<std::size_t> best;
  for (; result.evaluations < budget; ++result.evaluations) {
    progressed(static_cast<double>(result.evaluations) / budget);
    const std::size_t next = search.propose().value();
    const std::optional<double>& time = peer.times_ns[next];
    search.record(next, time);
    if (time && *time < result.time_ns) {
      best = next;
      result.time_ns = *time;
    }
  }
  if (!best) {
    throw Error("all {} configurations that were tried have failed; allow more --evaluations",
                budget);
  }
  result.parameters = values_of(peer.space.parameters, peer.space.configurations[*best]);
  result.policy = Policy::exact(block_of(result.parameters));
  result.launch = {{0, 0, 0}, result.policy.block};
  double least_ns = result.time_ns;
  for (const std::optional<double>& time : peer.times_ns) {
    least_ns = std::min(least_ns, time.value_or(least_ns));
  }
  result.regret = (result.time_ns / least_ns) - 1;
  return result;
}

}  // namespace gridtune
