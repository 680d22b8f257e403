// Searches for a faster launch of a capture.
#pragma once

#include <functional>

#include "client/model/advice.hpp"
#include "daemon/tuning/captures/capture_bench.hpp"

namespace gridtune {

/// A capture's kernel at the one size that the capture can run. `contract` is proved or inferred.
KernelSpec at_captured_size(KernelSpec spec, const Contract& contract);

struct CapturePlan {
  KernelSpec kernel;
  Target target;
  SweepOptions options;
  bool by_experiment = false;  ///< in place of the proved contract
  double program_ns = 0;       ///< these two as in `CaptureToTune`
  double least_saving_ns = 0;
  std::function<bool()> out_of_time = [] { return false; };
  std::function<void(double fraction)> progressed = [](double /*fraction*/) {};
};

struct CaptureFindings {
  Advice advice;
  /// Of a proved contract: the advised launch, or else the recorded one.
  std::optional<Result> winner;
  std::vector<Measurement> measurements;
};

/// A failure is reported in the advice.
CaptureFindings advise(const CapturePlan& plan, CaptureBench& bench);

}  // namespace gridtune
