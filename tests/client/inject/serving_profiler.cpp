// Stands in for Nsight: the driver loads it from CUDA_INJECTION64_PATH, and it takes CUPTI.
#include <cupti.h>

#include <cstdio>

// NOLINTNEXTLINE(readability-identifier-naming): the driver calls it by this name.
extern "C" int InitializeInjection() {
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  CUpti_SubscriberHandle subscriber = nullptr;
  const bool has_it = cuptiSubscribe(&subscriber, ignore, nullptr) == CUPTI_SUCCESS;
  std::puts(has_it ? "the profiler has CUPTI" : "CUPTI is taken");
  return 1;
}
