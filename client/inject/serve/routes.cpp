#include "client/inject/serve/routes.hpp"

#include <bit>

#include "client/inject/kernels/own_calls.hpp"
#include "client/model/text.hpp"

namespace gridtune::inject {
namespace {

/// A program may never repeat a grid. Past this many, a thread's routes are worked out anew.
constexpr std::size_t most_routes = 1 << 14;
/// Working out new bounds takes the host about this long, or as long as a launch does.
constexpr float cost_of_bounds_ms = 0.002F;
/// After this many fruitless launches, only one in so many is looked at. It is prime, so that a
/// program's own cycle seldom hides the others.
constexpr std::uint64_t most_fruitless = 61;

/// A rewrite suits fewer sizes than a block does, since it changes how many threads there are.
constexpr double farthest_rewritten_size = 4;

/// An attempt may take a second, so each waits for 16 times as many launches as the last.
bool is_time_to_load(std::uint64_t misses) {
  return std::has_single_bit(misses) && std::countr_zero(misses) % 4 == 0;
}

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

/// Returns false if the call lacks arguments.
bool find_bounds(Route& route, const TunedKernel& kernel, const LaunchCall& call) {
  const auto arguments = call.arguments(kernel.parameters);
  if (!arguments) {
    return false;
  }
  if (route.is_served) {
    route.bounds = kernel.proved().bounds(*arguments, route.bounds);
  } else {
    // The last bounds may still hold and yet keep a winner out, so only exact ones will do.
    for (unsigned axis = 0; std::optional<ptx::Bound> & bound : route.bounds) {
      bound = kernel.proved().proof().bound(axis++, *arguments, bound.value_or(ptx::Bound{}));
    }
  }
  route.size = kernel.proved().size(route.freedom, call.launch, route.bounds);
  return true;
}

/// Works the bounds out again if an argument that they depend on has changed. Returns false if the
/// call lacks arguments.
bool update_bounds(Route& route, const TunedKernel& kernel, const LaunchCall& call) {
  for (std::size_t i = 0; i < kernel.bounding_arguments.size(); ++i) {
    const auto [parameter, offset, length] = kernel.bounding_arguments[i];
    const char* argument = call.argument(parameter, kernel.parameters[parameter]);
    if (argument == nullptr) {
      return false;
    }
    const std::uint64_t value = value_at(argument + offset, length);
    if (std::exchange(route.bounding_values[i], value) != value) [[unlikely]] {
      route.answers = nullptr;
    }
  }
  return route.answers != nullptr || find_bounds(route, kernel, call);
}

/// A pinned one comes first, wherever it is served.
const TableWinner& nearest_winner(const client::Answers& answers, const Size& size) {
  static const auto* const none = new TableWinner;
  const std::vector<TableWinner>& winners = answers.winners();
  const auto nearest = std::ranges::min_element(winners, {}, [&size](const TableWinner& each) {
    return std::pair{!each.pinned || !each.range.contains(size), size_distance(each.size, size)};
  });
  return nearest != winners.end() ? *nearest : *none;
}

/// A node of a graph can have no trial, so it gets only a winner that was timed near its size.
bool is_measured(const Route& route) {
  return size_distance(nearest_winner(*route.answers, route.size).size, route.size) < like_size;
}

/// Lists the rewrites of the route's winner that the proof lets stand for the launch.
void find_rewrites(Route& route, const TunedKernel& kernel, const Launch& asked,
                   const client::Answers& answers) {
  const std::vector<RewrittenRoute> before = std::exchange(route.rewrites, {});
  const TableWinner& winner = nearest_winner(answers, route.size);
  // A driver that cannot list the parameters seems to have none.
  if (winner.rewritten.empty() || answers.rewrites().empty() || kernel.parameters.empty() ||
      size_distance(winner.size, route.size) > farthest_rewritten_size) {
    return;
  }
  const client::Application& application = route.handle->application();
  for (const auto& served : answers.rewrites()[&winner - answers.winners().data()]) {
    const RewrittenWinner& source = served->source;
    const auto is_an_argument = [&kernel](const FoldedArgument& each) {
      return each.parameter < kernel.parameters.size() &&
             each.lies_within(kernel.parameters[each.parameter].size);
    };
    Launch launch;
    if (Plan{application.contract, source.policy, application.limits}.launch(route.size, launch) !=
            Refusal::none ||
        !kernel.proved().covers(route.freedom, asked, route.bounds, launch) ||
        !std::ranges::all_of(source.rewrite.folded, is_an_argument)) {
      continue;
    }
    const double speed_up = winner.speed_up * source.speed_up;
    const auto known = std::ranges::find(before, served.get(), &RewrittenRoute::served);
    route.rewrites.push_back(
        {served.get(), launch, speed_up,
         &route.rewrite_trials.try_emplace(served.get(), speed_up).first->second,
         known != before.end() && known->is_told});
  }
}

}  // namespace

Routes::Function* Routes::function_of(const LaunchCall& call) {
  CUcontext context = nullptr;
  if (!has_one_model_) [[unlikely]] {
    // Listing the GPUs starts the driver, which a program with no context may not have done.
    context = current_context();
    has_one_model_ = context != nullptr && !TunedKernels::has_mixed_gpus();
    if (has_one_model_) {
      context = nullptr;
    } else if (context == nullptr || !runs_in(context, call.stream)) {
      return nullptr;
    }
  }
  const auto [found, is_new] = by_handle_.try_emplace({call.handle, context});
  Function& function = found->second;
  if (is_new || (function.is_put_off && call.launch.block != function.block)) [[unlikely]] {
    function.block = call.launch.block;
    function.is_put_off =
        is_new && watcher_ == nullptr && !kernels_.logs() && kernels_.is_best_already(call);
    function.kernel = function.is_put_off ? nullptr : kernels_.find(call);
  }
  return &function;
}

void Routes::choose_route(Function& function, const LaunchCall& call) {
  if (routes_.size() == most_routes) {
    routes_.clear();
    for (auto& [key, each] : by_handle_) {
      each.route = nullptr;
    }
  }
  TunedKernel& kernel = *function.kernel;
  const auto& [grid, block, shared_bytes] = call.launch;
  const auto [found, is_new] =
      routes_.try_emplace({&kernel, {grid.x, grid.y, grid.z, block.x, block.y, block.z}});
  Route& route = found->second;
  if (const auto freedom = is_new && kernel.can_launch(call.launch)
                               ? kernel.proved().tunable_as(call.launch)
                               : std::nullopt) {
    route.freedom = *freedom;
    route.bounding_values.resize(kernel.bounding_arguments.size());
    // The search for this launch's bounds starts from the last one's.
    route.bounds = function.route != nullptr ? function.route->bounds : ptx::Bounds{};
    route.handle = kernel.handle(*freedom, call);
  }
  function.route = &route;
  function.grid = grid;
  function.block = block;
}

bool Routes::serve(const LaunchCall& call, Substitute& substitute, bool is_node) {
  Function* const function = function_of(call);
  if (function == nullptr || function->kernel == nullptr || call.needs_its_blocks) {
    return false;
  }
  if (function->fruitless > most_fruitless && ++function->skipped % most_fruitless != 0) {
    return false;
  }
  if (function->route == nullptr || call.launch.grid != function->grid ||
      call.launch.block != function->block) {
    choose_route(*function, call);
  }
  Route& route = *function->route;
  if (route.handle == nullptr) {
    function->fruitless = 0;
    return false;
  }
  if (!update_bounds(route, *function->kernel, call)) {
    return false;
  }
  if (const client::Answers& answers = route.handle->answers(); &answers != route.answers)
      [[unlikely]] {
    judge(route, *function->kernel, call.launch, answers);
    const Trial* first = route.rewrites.empty() ? (route.is_served ? route.trial : nullptr)
                                                : route.rewrites.front().trial;
    const bool pays = first != nullptr && first->saved_ms() > cost_of_bounds_ms;
    function->fruitless = pays ? 0 : function->fruitless + 1;
  } else {
    function->fruitless = 0;
  }
  route.handle->count_launch(route.size, route.answer.empty());
  if (is_node && !is_measured(route)) {
    return false;
  }
  for (RewrittenRoute& rewrite : route.rewrites) {
    if (serve_rewritten(*function, rewrite, call, substitute)) {
      return true;
    }
  }
  if (!route.is_served || route.trial->has_lost()) {
    return false;
  }
  substitute.trial = route.trial;
  substitute.launch = route.answer;
  substitute.launch.shared_bytes = call.launch.shared_bytes;
  return true;
}

Routes::LoadedRewrite& Routes::loaded(Function& function, const client::ServedRewrite& served,
                                      const LaunchCall& call) {
  CUcontext context = current_context();
  const auto known = std::ranges::find_if(function.loaded, [&](const LoadedRewrite& each) {
    return each.served == &served && each.context == context;
  });
  LoadedRewrite& found =
      known != function.loaded.end()
          ? *known
          : function.loaded.emplace_back(LoadedRewrite{&served, context, call.function()});
  if (found.code == nullptr && !kernels_.gate.has_open_graph() && is_time_to_load(++found.misses))
      [[unlikely]] {
    try {
      found.code = &function.kernel->load(served, call, kernels_.gate);
    } catch (const Error& error) {
      kernels_.log(function.kernel->symbol,
                   fmt::format("its rewrite is not loaded: {}", error.what()));
    }
  }
  return found;
}

bool Routes::serve_rewritten(Function& function, RewrittenRoute& rewrite, const LaunchCall& call,
                             Substitute& substitute) {
  const TunedKernel& kernel = *function.kernel;
  const Rewrite& source = rewrite.served->source.rewrite;
  const auto holds = [&](const FoldedArgument& each) {
    const char* argument = call.argument(each.parameter, kernel.parameters[each.parameter]);
    return argument != nullptr && each.value_in(argument) == each.value;
  };
  if (rewrite.trial->has_lost() || !std::ranges::all_of(source.folded, holds)) {
    return false;
  }
  auto& [served, context, original, code, asked, real, last_argument, misses] =
      loaded(function, *rewrite.served, call);
  if (code == nullptr) {
    return false;
  }
  if (!real || asked.grid != rewrite.launch.grid || asked.block != rewrite.launch.block ||
      asked.shared_bytes != call.launch.shared_bytes) [[unlikely]] {
    asked = {rewrite.launch.grid, rewrite.launch.block, call.launch.shared_bytes};
    real = code->real_launch(asked, original);
    last_argument = source.last_argument(asked);
  }
  if (!real) {
    return false;
  }
  if (!std::exchange(rewrite.is_told, true)) [[unlikely]] {
    kernels_.log(kernel.symbol, fmt::format("{} runs as {}, rewritten: {}", to_text(call.launch),
                                            to_text(*real), to_text(source)));
    if (Watcher* watcher = watcher_) {
      watcher->served(kernel.symbol, {call.launch, *real, rewrite.speed_up, true});
    }
  }
  was_reversed_ = was_reversed_ != source.alternates;
  substitute.trial = rewrite.trial;
  substitute.launch = *real;
  substitute.function = static_cast<CUfunction>(code->handle());
  substitute.parameters = &kernel.parameters;
  substitute.last_argument = last_argument;
  substitute.last_argument.is_reversed = was_reversed_ ? 1 : 0;
  return true;
}

bool Routes::serve(const GraphKernel& kernel, Substitute& substitute) {
  Function* const function = function_of(kernel.call);
  if (function == nullptr || (!has_one_model_ && kernel.parameters.ctx != current_context())) {
    return false;
  }
  function->fruitless = 0;  // A node's bounds are worked out once for all of its launches.
  return serve(kernel.call, substitute, true);
}

void Routes::judge(Route& route, const TunedKernel& kernel, const Launch& asked,
                   const client::Answers& answers) {
  route.answers = nullptr;
  gridtune_answer answer{};
  const bool is_tuned = answers.answer(route.size, answer) == Refusal::none &&
                        answer.origin != GRIDTUNE_ORIGIN_DEFAULT;
  const Launch found = is_tuned ? Launch::from_c(answer.launch) : Launch{};
  route.is_told = std::exchange(route.answer, found) == found && route.is_told;
  const Launch winner{found.grid, found.block, asked.shared_bytes};
  const std::uint64_t sm_count = route.handle->application().limits.sm_count;
  const char* reason = nullptr;
  if (winner.empty()) {
    const std::string& of_table = answers.reason();
    reason = of_table.empty() ? "no winner is near this size" : of_table.c_str();
  } else if (winner == asked) {
    reason = "it is the winner";
  } else if (!kernel.proved().covers(route.freedom, asked, route.bounds, winner)) {
    reason = "the proof does not cover the winner for these arguments";
  } else if (answer.origin == GRIDTUNE_ORIGIN_NEAREST &&
             winner.blocks() < std::min(sm_count, asked.blocks())) {
    reason = "the winner of a larger size would leave SMs empty";
  }
  const bool was_served = std::exchange(route.is_served, reason == nullptr);
  if (route.is_served) {
    const std::array block{winner.block.x, winner.block.y, winner.block.z};
    const auto known = route.trials.find(block);
    route.trial =
        known != route.trials.end()
            ? &known->second
            : &route.trials.try_emplace(block, nearest_winner(answers, route.size).speed_up)
                   .first->second;
  }
  if (is_tuned) {
    find_rewrites(route, kernel, asked, answers);
  } else {
    route.rewrites.clear();
  }
  route.answers = &answers;
  if (std::exchange(route.is_told, true) && was_served == route.is_served) {
    return;
  }
  if (kernels_.logs() && route.rewrites.empty()) {
    kernels_.log(kernel.symbol,
                 reason != nullptr ? fmt::format("{} stays: {}", to_text(asked), reason)
                                   : fmt::format("{} runs as {}", to_text(asked), to_text(winner)));
  }
  if (Watcher* watcher = watcher_; watcher != nullptr && (route.is_served || winner == asked)) {
    watcher->served(
        kernel.symbol,
        {asked, winner, route.is_served ? nearest_winner(answers, route.size).speed_up : 1});
  }
}

void Routes::report_loss(const LaunchCall& call) const {
  const std::string symbol = call.symbol();
  kernels_.log(
      symbol, fmt::format("{} stays from now on: the winner is slower here", to_text(call.launch)));
  if (Watcher* watcher = watcher_) {
    watcher->served(symbol, {call.launch, call.launch});
  }
}

}  // namespace gridtune::inject
