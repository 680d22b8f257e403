#pragma once

#include <functional>

#include "client/model/advice.hpp"
#include "daemon/tuning/captures/capture_bench.hpp"

namespace gridtune {

/// The launch that a capture's `spec` stands for.
Launch recorded_launch(const KernelSpec& spec);

/// Replays a capture, infers its contracts and sweeps them. A failure is reported in the advice.
Advice advise(const KernelSpec& spec, CaptureBench& bench, const Target& target,
              const std::function<void(double fraction)>& progressed);

}  // namespace gridtune
