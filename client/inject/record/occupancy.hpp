#pragma once

#include <cuda_occupancy.h>

#include <vector>

#include "client/cuda/toolkit/cupti_library.hpp"
#include "client/formats/capture/survey_log.hpp"

namespace gridtune::inject {

/// Uses the toolkit's calculator, since a kernel in a graph has no handle to ask the driver about.
class OccupancyCalculator {
 public:
  /// Asks the driver about every device.
  OccupancyCalculator();

  void describe(const ActivityRecord& record, SurveyCounts& counts) const;

 private:
  std::vector<cudaOccDeviceProp> devices_;
};

}  // namespace gridtune::inject
