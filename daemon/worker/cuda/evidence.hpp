// Whether the reference's output could show a wrong launch at all. Zeros, say, are also what a
// launch that skips most of its sum would write.
#pragma once

#include <string>

#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

/// Returns why the loaded workload's output cannot verify a launch, and the likely cause, or
/// nothing if it can. This may load the workload again.
std::string lack_of_evidence(Workload& workload);

}  // namespace gridtune::worker
