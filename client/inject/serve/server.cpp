#include "client/inject/serve/server.hpp"

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {
namespace {

/// The words are the arguments of cuLaunchKernelEx or of cuLaunchKernel.
LaunchCall launch_call_of(const DriverCall& call) {
  const auto number = [&call](std::size_t i) { return static_cast<std::uint32_t>(call.words[i]); };
  LaunchCall found =
      call.api == Api::extended_launch
          ? LaunchCall::extended(call.pointer<CUlaunchConfig>(0), call.pointer<CUfunc_st>(1),
                                 call.pointer<void*>(2), call.pointer<void*>(3))
          : LaunchCall{
                call.pointer<CUfunc_st>(0),
                {{number(1), number(2), number(3)}, {number(4), number(5), number(6)}, number(7)},
                call.pointer<CUstream_st>(8),
                call.pointer<void*>(9),
                call.pointer<void*>(10)};
  found.on_per_thread_stream(call.per_thread_stream);
  return found;
}

/// A copy of `call` would stall the processor, which has only just stored its words.
int forward_as(const DriverCall& call, const Launch& launch) {
  const auto& words = call.words;
  if (call.api == Api::extended_launch) {
    const CUlaunchConfig config = LaunchCall::with_launch(*call.pointer<CUlaunchConfig>(0), launch);
    return call.next(reinterpret_cast<Word>(&config), words[1], words[2], words[3], 0, 0, 0, 0, 0,
                     0, 0);
  }
  const auto& [grid, block, shared_bytes] = launch;
  return call.next(words[0], grid.x, grid.y, grid.z, block.x, block.y, block.z, words[7], words[8],
                   words[9], words[10]);
}

}  // namespace

Server::Server(ModuleImages& images, const std::atomic<Watcher*>& watcher)
    : kernels_(images), watcher_(watcher) {
  ::pthread_key_create(&thread_end_,
                       [](void* /*state*/) { delete std::exchange(thread_state, nullptr); });
}

Routes& Server::routes() {
  ThreadState* state = thread_state;
  if (state == nullptr) [[unlikely]] {
    state = thread_state = new ThreadState{{kernels_, watcher_}};
    ::pthread_setspecific(thread_end_, state);
  }
  if (const std::uint64_t now = generation_; std::exchange(state->generation, now) != now)
      [[unlikely]] {
    state->routes.forget_handles();
  }
  return state->routes;
}

int Server::launch(const DriverCall& call) noexcept {
  const LaunchCall asked = launch_call_of(call);
  Route* route = nullptr;
  bool is_winner = true;
  bool is_in_trial = false;
  try {
    route = routes().served(asked);
    // A graph's node keeps the program's launch, which the program may read and change.
    route = route != nullptr && asked.goes_into_a_graph() ? nullptr : route;
    is_in_trial = route != nullptr && route->trial->wants_launch();
    if (is_in_trial) [[unlikely]] {
      is_winner = route->trial->begin(asked.stream);
      if (route->trial->has_lost()) {
        routes().report_loss(asked);
      }
    }
  } catch (const std::exception&) {
    route = nullptr;
  }
  if (route == nullptr) {
    return call.forward();
  }
  // A launch that fails has done nothing, and the program is to get the error of its own.
  const int result =
      is_winner && forward_as(call, route->answer) == CUDA_SUCCESS ? CUDA_SUCCESS : call.forward();
  if (is_in_trial) [[unlikely]] {
    route->trial->end(asked.stream);
  }
  return result;
}

void Server::serve_graph(CUgraphExec graph, std::span<GraphKernel> kernels) {
  for (GraphKernel& kernel : kernels) {
    if (const Route* route = routes().served(kernel)) {
      const CUDA_KERNEL_NODE_PARAMS changed =
          LaunchCall::with_launch(kernel.parameters, route->answer);
      if (GRIDTUNE_DRIVER(cuGraphExecKernelNodeSetParams, graph, kernel.node, &changed) ==
          CUDA_SUCCESS) {
        kernel.call.launch = LaunchCall::launch_in(changed);
      }
    }
  }
}

}  // namespace gridtune::inject
