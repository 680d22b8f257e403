#pragma once

#include <functional>

#include "client/model/advice.hpp"
#include "daemon/tuning/captures/capture_bench.hpp"

namespace gridtune {

/// The launch that a capture's `spec` stands for.
Launch recorded_launch(const KernelSpec& spec);

/// Replays a capture, and sweeps the `proved` contract, or with none, those that experiments
/// suggest. A failure is reported in the advice.
Advice advise(const KernelSpec& spec, const std::optional<Contract>& proved, CaptureBench& bench,
              const Target& target, const std::function<void(double fraction)>& progressed);

}  // namespace gridtune
