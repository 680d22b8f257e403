/* The least that a survey through CUPTI can cost: injected, it traces a program's first launch, and
   then takes no callback and no record. */
#include <cupti.h>
#include <stdlib.h>

enum { buffer_bytes = 1 << 16 };

static CUpti_SubscriberHandle subscriber;

static void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = malloc(buffer_bytes);
  *size = buffer_bytes;
  *most_records = 0;
}

static void CUPTIAPI drop_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                                 size_t used) {
  (void)context, (void)stream, (void)size, (void)used;
  free(buffer);
}

/* A failure would pass for a low cost. */
static void require(CUptiResult result) {
  if (result != CUPTI_SUCCESS) {
    abort();
  }
}

static void CUPTIAPI on_launch(void* user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void* data) {
  (void)user;
  if (((const CUpti_CallbackData*)data)->callbackSite == CUPTI_API_ENTER) {
    require(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  } else {
    require(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    require(cuptiEnableCallback(0, subscriber, domain, id));
  }
}

/* NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
  require(cuptiActivityRegisterCallbacks(give_buffer, drop_buffer));
  require(cuptiSubscribe(&subscriber, on_launch, NULL));
  require(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  return 1;
}
