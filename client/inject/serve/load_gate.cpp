#include "client/inject/serve/load_gate.hpp"

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {
namespace {

/// The GPU is busy meanwhile, so only a program whose kernel waits for it loses this time.
constexpr std::chrono::seconds longest_wait{1};

}  // namespace

int LoadGate::forward_capture(const DriverCall& call) {
  const bool begins = call.api == Api::begin_graph_capture;
  if (begins) {
    const std::lock_guard lock{mutex_};
    ++open_graphs_;
  }
  const auto result = static_cast<CUresult>(call.forward());
  if (begins ? result != CUDA_SUCCESS : has_closed_a_graph(result)) {
    --open_graphs_;
  }
  return result;
}

void LoadGate::await_idle_gpu() {
  const std::lock_guard lock{mutex_};
  if (has_open_graph()) {
    throw Error("a graph is being captured");
  }
  wait_(longest_wait, "an earlier kernel");
}

}  // namespace gridtune::inject
