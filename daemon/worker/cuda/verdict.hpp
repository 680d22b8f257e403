// Turns what the device found in a launch's buffers into one verdict.
#pragma once

#include <span>

#include "client/model/batch.hpp"
#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

/// `findings` has one entry for each of `declared.buffers`. The worst flaw is reported: a
/// damaged canary, then a changed input, then an output, unless the plugin checks those itself.
Verdict judge(const Workload& workload, const Declaration& declared,
              std::span<const Finding> findings);

/// Asks the plugin's own check about the buffers as they are now. It waits for the stream.
void apply_plugin_check(const Workload& workload, const Declaration& declared, Verdict& verdict);

}  // namespace gridtune::worker
