// Searches for a faster launch of a capture.
#pragma once

#include <functional>

#include "client/model/advice.hpp"
#include "daemon/tuning/captures/capture_bench.hpp"
#include "daemon/tuning/rewrites/rewrite_search.hpp"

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
  bool has_slight_gain = false;  ///< that this program would not notice, though another might
  bool is_refuted = false;       ///< a proved launch or a rewrite gave another result
};

/// Why a kernel gets no advice once its proof is refuted.
inline constexpr const char* refutation =
    "a launch that its code allows gave another result, as a data race or the order of atomics can "
    "cause";

/// Throws `Error` if the capture cannot be replayed.
CaptureFindings advise(const CapturePlan& plan, CaptureBench& bench);

/// Adds the rewrites that beat the winner, if the findings have one.
void add_rewrites(const CapturePlan& plan, CaptureBench& bench, RewriteCompilers& compilers,
                  CaptureFindings& found);

}  // namespace gridtune
