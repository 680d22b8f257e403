// CUPTI's records of when kernels start and end. A process has one tracer, so these are functions.
#pragma once

#include <functional>
#include <string>

#include "daemon/worker/cuda/kernel_records.hpp"

namespace gridtune::worker {

/// Call this once, before any trace. Returns why CUPTI cannot be used and the remedy, or nothing.
std::string attach_tracer();

/// Records the kernels that `run` launches and waits for. Outside of it, CUPTI slows nothing.
Trace trace_kernels(const std::function<void()>& run);

}  // namespace gridtune::worker
