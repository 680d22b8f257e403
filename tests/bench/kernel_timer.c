/* Adds up the times of a process's kernels, and appends the sum to the file that KERNEL_TIMER
 * names. The driver loads this through CUDA_INJECTION64_PATH. It shares no code with gridtune. */
#include <cupti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { buffer_bytes = 8 << 20 };

static atomic_ullong total_ns;

static void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = malloc(buffer_bytes);
  *size = buffer_bytes;
  *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                                 size_t used) {
  (void)context, (void)stream, (void)size;
  CUpti_Activity* record = NULL;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    /* Later versions of the record have their times in the same place. */
    const CUpti_ActivityKernel9* kernel = (const CUpti_ActivityKernel9*)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > kernel->start) {
      total_ns += kernel->end - kernel->start;
    }
  }
  free(buffer);
}

static void report(void) {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  FILE* file = fopen(getenv("KERNEL_TIMER"), "a");
  if (file != NULL) {
    fprintf(file, "%llu\n", total_ns);
    fclose(file);
  }
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
  return cuptiActivityRegisterCallbacks(give_buffer, take_buffer) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
         atexit(report) == 0;
}
