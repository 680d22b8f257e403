#include "client/inject/kernels/gpu_wait.hpp"

#include <thread>

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {

void GpuWait::operator()(std::chrono::seconds deadline, const char* what) {
  if (idle_.valid() && idle_.wait_for(std::chrono::milliseconds{10}) != std::future_status::ready) {
    throw Error("it runs beside a kernel that has not ended");
  }
  CUcontext context = nullptr;
  require(GRIDTUNE_DRIVER(cuCtxGetCurrent, &context), "find its context");
  std::packaged_task<CUresult()> wait{[context] {
    is_in_recorder = true;
    GRIDTUNE_DRIVER(cuCtxSetCurrent, context);
    return GRIDTUNE_DRIVER(cuCtxSynchronize);
  }};
  idle_ = wait.get_future();
  std::thread{std::move(wait)}.detach();
  if (idle_.wait_for(deadline) != std::future_status::ready) {
    throw Error("{} did not end within {} s", what, deadline.count());
  }
  require(idle_.get(), "wait for the GPU");
}

}  // namespace gridtune::inject
