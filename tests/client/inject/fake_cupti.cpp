#include "tests/client/inject/fake_cupti.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <utility>
#include <vector>

namespace {

using gridtune::ActivityRecord;

/// By callback id.
constexpr std::array call_names{"",
                                "cuLaunchKernel",
                                "cuLaunchCooperativeKernel",
                                "cuLaunchKernelEx",
                                "cuStreamBeginCapture_v2",
                                "cuStreamEndCapture",
                                "cuGraphLaunch",
                                "cuStreamSynchronize",
                                "cuTexObjectCreate",
                                "cuIpcOpenMemHandle_v2",
                                "cuArrayCreate_v2",
                                "cuArray3DCreate_v2",
                                "cuMipmappedArrayCreate",
                                "cuGraphAddMemAllocNode"};

struct State {
  CUpti_CallbackFunc subscriber = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
  CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
  bool traces = false;
  std::uint32_t last_correlation = 0;
  std::uint32_t correlation = 0;  // of the call that is running
  std::vector<ActivityRecord> records;
};

/// Never destroyed, since the recorder flushes at exit.
State& state() {
  static auto* const only = new State;
  return *only;
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (state().enabled.contains({domain, id})) {
    state().subscriber(nullptr, domain, id, data);
  }
}

}  // namespace

CUresult fake::driver_call(std::string_view name, const void* parameters,
                           const std::function<CUresult()>& body, const char* symbol) {
  const auto id =
      static_cast<CUpti_CallbackId>(std::ranges::find(call_names, name) - call_names.begin());
  std::uint64_t shared_by_both = 0;
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = call_names.at(id),
                          .functionParams = parameters,
                          .functionReturnValue = &result,
                          .symbolName = symbol,
                          .correlationData = &shared_by_both,
                          .correlationId = ++state().last_correlation};
  call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  state().correlation = data.correlationId;
  result = body();
  data.callbackSite = CUPTI_API_EXIT;
  call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return result;
}

void fake::resource_event(CUpti_CallbackId id, std::string_view cubin) {
  CUpti_ModuleResourceData module{.cubinSize = cubin.size(), .pCubin = cubin.data()};
  const CUpti_ResourceData data{.resourceDescriptor = &module};
  call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void fake::kernel_ran(ActivityRecord record) {
  if (state().traces) {
    record.kind = gridtune::record_kind;
    record.correlationId = state().correlation;
    state().records.push_back(record);
  }
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
              ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"
              : "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback,
                           void* /*user*/) {
  if (state().subscriber != nullptr) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  state().subscriber = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, std::uint32_t id,
                                 const char** name) {
  if (id >= call_names.size()) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  *name = call_names.at(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t /*enable*/, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  state().enabled.emplace(domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  state().request_buffer = request;
  state().complete_buffer = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) {
  state().traces = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/) {
  state().traces = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t /*flags*/) {
  for (std::vector<ActivityRecord>& left = state().records; !left.empty();) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t most_records = 0;
    state().request_buffer(&buffer, &size, &most_records);
    const std::size_t count = std::min(left.size(), size / sizeof(ActivityRecord));
    std::memcpy(buffer, left.data(), count * sizeof(ActivityRecord));
    left.erase(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(count));
    state().complete_buffer(nullptr, 0, buffer, size, count * sizeof(ActivityRecord));
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                       CUpti_Activity** record) {
  std::uint8_t* const next =
      *record == nullptr ? buffer
                         : reinterpret_cast<std::uint8_t*>(*record) + sizeof(ActivityRecord);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
