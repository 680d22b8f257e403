#include "client/inject/serve/routes.hpp"

#include <cstring>

#include "client/inject/kernels/own_calls.hpp"
#include "client/model/text.hpp"

namespace gridtune::inject {
namespace {

/// A program may never repeat a grid. Past this many, a thread's routes are worked out anew.
constexpr std::size_t most_routes = 1 << 14;

CUcontext current_context() {
  CUcontext context = nullptr;
  GRIDTUNE_DRIVER(cuCtxGetCurrent, &context);
  return context;
}

/// A stream's own context decides where a launch runs.
bool runs_in(CUcontext context, CUstream stream) {
  CUcontext own = nullptr;
  return GRIDTUNE_DRIVER(cuStreamGetCtx, stream, &own) == CUDA_SUCCESS && own == context;
}

/// Works the bounds out again if an argument that they depend on has changed. Returns false if the
/// call lacks arguments.
bool update_bounds(Route& route, const TunedKernel& kernel, const LaunchCall& call, bool is_new) {
  bool has_changed = is_new;
  for (std::size_t i = 0; i < kernel.bounding_arguments.size(); ++i) {
    const auto [parameter, offset, length] = kernel.bounding_arguments[i];
    const char* argument = call.argument(parameter, kernel.parameters.at(parameter));
    if (argument == nullptr) {
      route.handle = nullptr;
      return false;
    }
    std::uint64_t value = 0;
    length == 4 ? std::memcpy(&value, argument + offset, 4)
                : std::memcpy(&value, argument + offset, length);
    has_changed = std::exchange(route.bounding_values[i], value) != value || has_changed;
  }
  if (!has_changed) [[likely]] {
    return true;
  }
  const auto arguments = call.arguments(kernel.parameters);
  if (!arguments) {
    route.handle = nullptr;
    return false;
  }
  route.bounds = kernel.proved().bounds(*arguments, route.bounds);
  route.size = kernel.proved().size(route.freedom, call.launch, route.bounds);
  route.is_judged = false;
  return true;
}

double speed_up_of(gridtune_handle& handle, const Size& size) {
  const std::vector<TableWinner>& winners = handle.answers().winners();
  const auto nearest = std::ranges::min_element(
      winners, {}, [&size](const TableWinner& each) { return size_distance(each.size, size); });
  return nearest != winners.end() ? nearest->speed_up : 1;
}

}  // namespace

Routes::Function& Routes::function_of(const LaunchCall& call) {
  const auto [found, is_new] = by_handle_.try_emplace(call.handle);
  Function& function = found->second;
  if (is_new || (function.context != nullptr && function.context != current_context()))
      [[unlikely]] {
    function = {};
    function = {kernels_.find(call), TunedKernels::has_mixed_gpus() ? current_context() : nullptr};
  }
  return function;
}

Route& Routes::route_of(TunedKernel& kernel, const Geometry& geometry, const LaunchCall& call) {
  if (routes_.size() == most_routes) {
    routes_.clear();
    for (auto& [handle, function] : by_handle_) {
      function.route = nullptr;
    }
  }
  const auto [found, is_new] = routes_.try_emplace({&kernel, geometry});
  Route& route = found->second;
  if (const auto freedom = is_new && kernel.can_launch(call.launch)
                               ? kernel.proved().freedom_of(call.launch)
                               : std::nullopt) {
    route.freedom = *freedom;
    route.bounding_values.resize(kernel.bounding_arguments.size());
    if (update_bounds(route, kernel, call, true)) {
      route.handle = kernel.handle(*freedom, call);
    }
  }
  return route;
}

Route* Routes::served(const LaunchCall& call) {
  Function& function = function_of(call);
  if (function.kernel == nullptr || call.needs_its_blocks ||
      (function.context != nullptr && !runs_in(function.context, call.stream))) {
    return nullptr;
  }
  const auto& [grid, block, shared_bytes] = call.launch;
  if (const Geometry geometry{grid.x, grid.y, grid.z, block.x, block.y, block.z};
      function.route == nullptr || geometry != function.geometry) {
    function.route = &route_of(*function.kernel, geometry, call);
    function.geometry = geometry;
  }
  Route& route = *function.route;
  if (route.handle == nullptr || !update_bounds(route, *function.kernel, call, false)) {
    return nullptr;
  }
  gridtune_answer answer{};
  const bool is_untuned = route.handle->answers().answer(route.size, answer) != Refusal::none ||
                          answer.origin == GRIDTUNE_ORIGIN_DEFAULT;
  route.handle->count_launch(route.size, is_untuned);
  if (const Launch winner = is_untuned ? Launch{} : Launch::from_c(answer.launch);
      !route.is_judged || winner != route.answer) [[unlikely]] {
    if (winner.block != route.answer.block || winner.empty() != route.answer.empty()) {
      route.trial = Trial{speed_up_of(*route.handle, route.size)};
    }
    route.is_told = route.is_told && winner == route.answer;
    route.answer = winner;
    judge(route, *function.kernel, call.launch, answer.origin != GRIDTUNE_ORIGIN_NEAREST);
  }
  return route.is_served && !route.trial.has_lost() ? &route : nullptr;
}

void Routes::judge(Route& route, const TunedKernel& kernel, const Launch& asked, bool is_own_size) {
  const Launch winner{route.answer.grid, route.answer.block, asked.shared_bytes};
  const std::uint64_t sm_count = route.handle->application().limits.sm_count;
  const char* reason = nullptr;
  if (winner.empty()) {
    const std::string& of_table = route.handle->answers().reason();
    reason = of_table.empty() ? "no winner is near this size" : of_table.c_str();
  } else if (winner == asked) {
    reason = "it is the winner";
  } else if (!kernel.proved().covers(route.freedom, asked, route.bounds, winner)) {
    reason = "the proof does not cover the winner for these arguments";
  } else if (!is_own_size && winner.blocks() < std::min(sm_count, asked.blocks())) {
    reason = "the winner of a larger size would leave SMs empty";
  }
  const bool was_served = std::exchange(route.is_served, reason == nullptr);
  route.is_judged = true;
  if (std::exchange(route.is_told, true) && was_served == route.is_served) {
    return;
  }
  if (kernels_.logs()) {
    kernels_.log(kernel.symbol,
                 reason != nullptr ? fmt::format("{} stays: {}", to_text(asked), reason)
                                   : fmt::format("{} runs as {}", to_text(asked), to_text(winner)));
  }
  if (Watcher* watcher = watcher_; watcher != nullptr && (route.is_served || winner == asked)) {
    watcher->served(kernel.symbol, asked, winner,
                    route.is_served ? speed_up_of(*route.handle, route.size) : 1);
  }
}

void Routes::report_loss(const LaunchCall& call) const {
  const std::string symbol = call.symbol();
  kernels_.log(
      symbol, fmt::format("{} stays from now on: the winner is slower here", to_text(call.launch)));
  if (Watcher* watcher = watcher_) {
    watcher->served(symbol, call.launch, call.launch, 1);
  }
}

}  // namespace gridtune::inject
