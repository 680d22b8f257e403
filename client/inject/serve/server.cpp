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
int forward_as(const DriverCall& call, CUfunction function, const Launch& launch, void** pointers,
               void** extra) {
  const auto word = [](const void* pointer) { return reinterpret_cast<Word>(pointer); };
  if (call.api == Api::extended_launch) {
    const CUlaunchConfig config = LaunchCall::with_launch(*call.pointer<CUlaunchConfig>(0), launch);
    return call.next(word(&config), word(function), word(pointers), word(extra), 0, 0, 0, 0, 0, 0,
                     0);
  }
  const auto& [grid, block, shared_bytes] = launch;
  return call.next(word(function), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                   call.words[8], word(pointers), word(extra));
}

using ArgumentPointers = std::array<void*, max_rewritten_parameters>;

/// Returns false if the call lacks an argument.
bool gather_arguments(const LaunchCall& call, Substitute& substitute, ArgumentPointers& all) {
  const std::vector<Parameter>& parameters = *substitute.parameters;
  if (parameters.size() >= all.size()) {
    return false;
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (all[i] = const_cast<char*>(call.argument(i, parameters[i])); all[i] == nullptr) {
      return false;
    }
  }
  all[parameters.size()] = &substitute.last_argument;
  return true;
}

/// Returns whether the driver has taken it.
bool launch_substitute(const DriverCall& call, const LaunchCall& asked, Substitute& substitute) {
  if (substitute.function == nullptr) {
    return forward_as(call, asked.handle, substitute.launch, asked.pointers, asked.extra) ==
           CUDA_SUCCESS;
  }
  ArgumentPointers pointers;
  return gather_arguments(asked, substitute, pointers) &&
         forward_as(call, substitute.function, substitute.launch, pointers.data(), nullptr) ==
             CUDA_SUCCESS;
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
  Substitute substitute;
  bool is_winner = true;
  bool is_in_trial = false;
  try {
    // A graph's node keeps the program's launch, which the program may read and change.
    if (!routes().serve(asked, substitute) || asked.goes_into_a_graph()) {
      return call.forward();
    }
    is_in_trial = substitute.trial->wants_launch();
    if (is_in_trial) [[unlikely]] {
      is_winner = substitute.trial->begin(asked.stream);
      if (substitute.trial->has_lost()) {
        routes().report_loss(asked);
      }
    }
  } catch (const std::exception&) {
    return call.forward();
  }
  // A launch that fails has done nothing, and the program is to get the error of its own.
  const int result =
      is_winner && launch_substitute(call, asked, substitute) ? CUDA_SUCCESS : call.forward();
  if (is_in_trial) [[unlikely]] {
    substitute.trial->end(asked.stream);
  }
  return result;
}

void Server::serve_graph(CUgraphExec graph, std::span<GraphKernel> kernels) {
  for (GraphKernel& kernel : kernels) {
    Substitute substitute;
    ArgumentPointers pointers;
    if (!routes().serve(kernel, substitute) ||
        (substitute.function != nullptr && !gather_arguments(kernel.call, substitute, pointers))) {
      continue;
    }
    CUDA_KERNEL_NODE_PARAMS changed = kernel.parameters;
    if (substitute.function != nullptr) {
      changed = {.func = substitute.function, .kernelParams = pointers.data()};
    }
    changed = LaunchCall::with_launch(changed, substitute.launch);
    if (GRIDTUNE_DRIVER(cuGraphExecKernelNodeSetParams, graph, kernel.node, &changed) ==
        CUDA_SUCCESS) {
      kernel.call.launch = substitute.launch;
    }
  }
}

}  // namespace gridtune::inject
