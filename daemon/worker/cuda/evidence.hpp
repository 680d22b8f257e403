// Whether the reference's output could show a wrong launch at all. Zeros, say, are also what a
// launch that skips most of its sum would write.
#pragma once

#include <string>

#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

/// What is amiss with the output of the loaded workload, and the likely cause; empty if nothing
/// is. This may load the workload again.
std::string lack_of_evidence(Workload& workload);

}  // namespace gridtune::worker
