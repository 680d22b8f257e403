#include "daemon/worker/cuda/counters.hpp"

#include "client/cuda/toolkit/cupti_library.hpp"
#include "client/model/text.hpp"

#if __has_include(<cupti_range_profiler.h>)

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <array>
#include <cmath>
#include <memory>

/// Declares one of CUPTI's parameter structs, which all begin with their size.
#define GRIDTUNE_CUPTI_PARAMS(Type, variable) \
  Type variable { Type##_STRUCT_SIZE }

namespace gridtune::worker {
namespace {

using Image = std::vector<std::uint8_t>;

/// The metrics, in the order of the fields of `Counters`. CUPTI takes them as mutable.
std::array<const char*, 4> metrics{
    "dram__throughput.avg.pct_of_peak_sustained_elapsed",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "lts__t_sector_hit_rate.pct",
};

/// A deleter that looks its CUPTI function up beforehand, since a destructor must not throw.
struct HostCloser {
  decltype(&cuptiProfilerHostDeinitialize) close =
      GRIDTUNE_CUPTI_FUNCTION(cuptiProfilerHostDeinitialize);

  void operator()(CUpti_Profiler_Host_Object* host) const {
    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, params);
    params.pHostObject = host;
    close(&params);
  }
};

struct ProfilerCloser {
  decltype(&cuptiRangeProfilerDisable) close = GRIDTUNE_CUPTI_FUNCTION(cuptiRangeProfilerDisable);

  void operator()(CUpti_RangeProfiler_Object* profiler) const {
    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_Disable_Params, params);
    params.pRangeProfilerObject = profiler;
    close(&params);
  }
};

/// Knows which counters make up the metrics on this chip.
class MetricEvaluator {
 public:
  explicit MetricEvaluator(CUcontext context) {
    GRIDTUNE_CUPTI_PARAMS(CUpti_Device_GetChipName_Params, chip);
    GRIDTUNE_CUPTI_CALL(cuptiDeviceGetChipName, &chip);

    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, availability);
    availability.ctx = context;
    GRIDTUNE_CUPTI_CALL(cuptiProfilerGetCounterAvailability, &availability);
    available_.resize(availability.counterAvailabilityImageSize);
    availability.pCounterAvailabilityImage = available_.data();
    GRIDTUNE_CUPTI_CALL(cuptiProfilerGetCounterAvailability, &availability);

    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Host_Initialize_Params, host);
    host.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
    host.pChipName = chip.pChipName;
    host.pCounterAvailabilityImage = available_.data();
    GRIDTUNE_CUPTI_CALL(cuptiProfilerHostInitialize, &host);
    host_.reset(host.pHostObject);
  }

  [[nodiscard]] Image configuration() const {
    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add);
    add.pHostObject = host_.get();
    add.ppMetricNames = metrics.data();
    add.numMetrics = metrics.size();
    GRIDTUNE_CUPTI_CALL(cuptiProfilerHostConfigAddMetrics, &add);

    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size);
    size.pHostObject = host_.get();
    GRIDTUNE_CUPTI_CALL(cuptiProfilerHostGetConfigImageSize, &size);

    Image image(size.configImageSize);
    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, get);
    get.pHostObject = host_.get();
    get.configImageSize = image.size();
    get.pConfigImage = image.data();
    GRIDTUNE_CUPTI_CALL(cuptiProfilerHostGetConfigImage, &get);
    return image;
  }

  [[nodiscard]] Counters evaluate(const Image& data) const {
    std::array<double, metrics.size()> values{};
    GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, params);
    params.pHostObject = host_.get();
    params.pCounterDataImage = data.data();
    params.counterDataImageSize = data.size();
    params.ppMetricNames = metrics.data();
    params.numMetrics = metrics.size();
    params.pMetricValues = values.data();
    GRIDTUNE_CUPTI_CALL(cuptiProfilerHostEvaluateToGpuValues, &params);
    for (double& value : values) {
      if (!std::isfinite(value)) {
        throw CuptiError(CUPTI_ERROR_INVALID_METRIC_VALUE, "CUPTI gave no value for a metric");
      }
      // A ratio of counters from different passes can come out a little too high.
      value = std::min(value, 100.0);
    }
    return {values[0], values[1], values[2], values[3]};
  }

 private:
  Image available_;
  std::unique_ptr<CUpti_Profiler_Host_Object, HostCloser> host_;
};

/// Replays one kernel once for each pass of counters, with its memory put back in between.
class RangeProfiler {
 public:
  RangeProfiler(CUcontext context, Image configuration) : configuration_(std::move(configuration)) {
    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_Enable_Params, enable);
    enable.ctx = context;
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerEnable, &enable);
    profiler_.reset(enable.pRangeProfilerObject);
  }

  /// The counter data is valid until the next call.
  const Image& profile(Stream& stream, const Step& step) {
    stream.synchronise();
    configure();
    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_Start_Params, start);
    start.pRangeProfilerObject = profiler_.get();
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerStart, &start);
    stream.launch(step);
    stream.synchronise();
    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, stop);
    stop.pRangeProfilerObject = profiler_.get();
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerStop, &stop);

    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_DecodeData_Params, decode);
    decode.pRangeProfilerObject = profiler_.get();
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerDecodeData, &decode);
    return data_;
  }

 private:
  void configure() {
    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, size);
    size.pRangeProfilerObject = profiler_.get();
    size.pMetricNames = metrics.data();
    size.numMetrics = metrics.size();
    size.maxNumOfRanges = 1;
    size.maxNumRangeTreeNodes = 1;
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerGetCounterDataSize, &size);

    data_.assign(size.counterDataSize, 0);
    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, blank);
    blank.pRangeProfilerObject = profiler_.get();
    blank.counterDataSize = data_.size();
    blank.pCounterData = data_.data();
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerCounterDataImageInitialize, &blank);

    GRIDTUNE_CUPTI_PARAMS(CUpti_RangeProfiler_SetConfig_Params, config);
    config.pRangeProfilerObject = profiler_.get();
    config.configSize = configuration_.size();
    config.pConfig = configuration_.data();
    config.counterDataImageSize = data_.size();
    config.pCounterDataImage = data_.data();
    config.range = CUPTI_AutoRange;
    config.replayMode = CUPTI_KernelReplay;
    config.maxRangesPerPass = 1;
    config.numNestingLevels = 1;
    config.minNestingLevel = 1;
    config.targetNestingLevel = 1;
    GRIDTUNE_CUPTI_CALL(cuptiRangeProfilerSetConfig, &config);
  }

  Image configuration_;
  Image data_;
  std::unique_ptr<CUpti_RangeProfiler_Object, ProfilerCloser> profiler_;
};

const char* remedy(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "run the daemon as root (with CAP_SYS_ADMIN in a container), or load the nvidia "
             "module with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return "another tool holds them: stop Nsight, or run `dcgmi profile --pause`";
    default:
      return "they need root or NVreg_RestrictProfilingToAdminUsers=0, no other profiler such as "
             "DCGM, and libnvperf_host.so beside CUPTI";
  }
}

}  // namespace

std::vector<Counters> read_counters(Workload& workload, const TimingPlan& plan,
                                    std::span<const Launch> launches) try {
  CUcontext context = nullptr;
  check(GRIDTUNE_DRIVER(cuCtxGetCurrent, &context), "find the CUDA context");
  GRIDTUNE_CUPTI_PARAMS(CUpti_Profiler_Initialize_Params, initialise);
  GRIDTUNE_CUPTI_CALL(cuptiProfilerInitialize, &initialise);
  const MetricEvaluator evaluator{context};
  RangeProfiler profiler{context, evaluator.configuration()};

  Stream& stream = workload.context().stream();
  std::vector<Counters> counters;
  for (const Launch& launch : launches) {
    TimedBatch batch{workload, plan, {&launch, 1}};
    if (!batch[0].declared) {
      throw Error("cannot read the counters of {}: {}", to_text(launch), batch[0].rejection);
    }
    batch.select(0);
    stream.launch(batch.prologue(0));
    counters.push_back(evaluator.evaluate(profiler.profile(stream, batch[0].declared->steps[0])));
  }
  return counters;
} catch (const CuptiError& error) {
  throw Error("cannot read the GPU's counters ({}); {}", error.what(), remedy(error.result()));
}

}  // namespace gridtune::worker

#else

namespace gridtune::worker {

std::vector<Counters> read_counters(Workload& /*workload*/, const TimingPlan& /*plan*/,
                                    std::span<const Launch> /*launches*/) {
  throw Error("cannot read the GPU's counters; build gridtune with CUDA 12.6 or later");
}

}  // namespace gridtune::worker

#endif
