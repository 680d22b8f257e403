#include "daemon/worker/cuda/activity_trace.hpp"

#include <cupti.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "client/cuda/toolkit/cupti_library.hpp"

namespace gridtune::worker {
namespace {

/// A buffer holds some 500 records, which is a usual batch. CUPTI asks for more as it needs them.
constexpr std::size_t buffer_bytes = std::size_t{120} * 1024;

using RecordBuffer = std::unique_ptr<std::uint8_t, void (*)(void*)>;

/// Buffers that CUPTI has filled. They may arrive on any thread.
struct Inbox {
  std::mutex mutex;
  std::vector<std::pair<RecordBuffer, std::size_t>> buffers;
};

Inbox& inbox() {
  static Inbox instance;
  return instance;
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* max_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *bytes = *buffer != nullptr ? buffer_bytes : 0;
  *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*bytes*/, std::size_t used) noexcept {
  const std::scoped_lock lock{inbox().mutex};
  inbox().buffers.emplace_back(RecordBuffer{buffer, &std::free}, used);
}

void CUPTIAPI ignore_callback(void* /*data*/, CUpti_CallbackDomain /*domain*/,
                              CUpti_CallbackId /*id*/, const void* /*details*/) {}

Trace collect() {
  GRIDTUNE_CUPTI_CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Trace trace;
  GRIDTUNE_CUPTI_CALL(cuptiActivityGetNumDroppedRecords, nullptr, 0, &trace.dropped);
  const auto next_record = GRIDTUNE_CUPTI_FUNCTION(cuptiActivityGetNextRecord);
  const std::scoped_lock lock{inbox().mutex};
  for (const auto& [buffer, used] : std::exchange(inbox().buffers, {})) {
    CUpti_Activity* record = nullptr;
    while (next_record(buffer.get(), used, &record) == CUPTI_SUCCESS) {
      if (record->kind == record_kind) {
        const auto& kernel = *reinterpret_cast<const ActivityRecord*>(record);
        trace.records.push_back({kernel.correlationId, kernel.start, kernel.end});
      }
    }
  }
  return trace;
}

}  // namespace

std::string attach_tracer() {
  try {
    // Subscribing shows whether another tool uses CUPTI: taking its activity buffers would break
    // both.
    CUpti_SubscriberHandle subscriber = nullptr;
    GRIDTUNE_CUPTI_CALL(cuptiSubscribe, &subscriber, &ignore_callback, nullptr);
    GRIDTUNE_CUPTI_CALL(cuptiActivityRegisterCallbacks, &lend_buffer, &take_buffer);
    trace_kernels([] {});
    return "";
  } catch (const CuptiError& error) {
    if (error.result() == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
      return "another profiler is attached; start the daemon outside Nsight, and without "
             "CUDA_INJECTION64_PATH";
    }
    return fmt::format("{}; install a CUPTI that supports this driver and GPU", error.what());
  } catch (const Error& error) {
    return error.what();
  }
}

Trace trace_kernels(const std::function<void()>& run) {
  GRIDTUNE_CUPTI_CALL(cuptiActivityEnable, record_kind);
  try {
    run();
  } catch (...) {
    // Any records that this leaves make the next batch miscount once, and so be repeated.
    GRIDTUNE_CUPTI_FUNCTION(cuptiActivityDisable)(record_kind);
    throw;
  }
  GRIDTUNE_CUPTI_CALL(cuptiActivityDisable, record_kind);
  return collect();
}

}  // namespace gridtune::worker
