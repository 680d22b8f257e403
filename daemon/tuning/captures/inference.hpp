// Guesses by experiment which launches a captured kernel can take, for `record --unproved`.
#pragma once

#include <vector>

#include "client/model/advice.hpp"
#include "daemon/tuning/captures/capture_bench.hpp"

namespace gridtune {

struct Inference {
  AllowedChanges freedoms;
  /// Each contract has passed its experiments, allows more than the recorded launch, and has that
  /// launch as its default. Its one legal size counts threads or blocks.
  std::vector<Contract> contracts;
};

/// Call `bench.replay()` first.
Inference infer_contracts(CaptureBench& bench, const Target& target);

}  // namespace gridtune
