/* Subscribes to CUPTI before the worker does, as a profiler that CUDA injects would. */
#include <cupti.h>

static void CUPTIAPI ignore(void* data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void* details) {
  (void)data, (void)domain, (void)id, (void)details;
}

/* NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
  CUpti_SubscriberHandle subscriber = NULL;
  return cuptiSubscribe(&subscriber, ignore, NULL) == CUPTI_SUCCESS;
}
