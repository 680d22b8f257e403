/* A fake NVML. A GPU's UUID is its clock event reasons in hex; one that begins with MIG has no
 * utilisation, as a slice has none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
/* NOLINTBEGIN(readability-identifier-naming): NVML's names */

enum { not_supported = 3, not_found = 6 };

int nvmlInit_v2(void) { return 0; }

const char* nvmlErrorString(int error) {
  return error == not_supported ? "Not Supported" : "Not Found";
}

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  snprintf(text, length, "580.95.05");
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, char** device) {
  static char last[64];
  snprintf(last, sizeof last, "%s", uuid);
  *device = last;
  return uuid[0] != '\0' ? 0 : not_found;
}

int nvmlDeviceGetUtilizationRates(const char* device, unsigned* gpu_and_memory) {
  gpu_and_memory[0] = 37;
  gpu_and_memory[1] = 5;
  return strncmp(device, "MIG", 3) == 0 ? not_supported : 0;
}

int nvmlDeviceGetMemoryInfo(const char* device, unsigned long long* total_free_used) {
  (void)device;
  total_free_used[0] = 80;
  total_free_used[1] = 50;
  total_free_used[2] = 30;
  return 0;
}

int nvmlDeviceGetCurrentClocksEventReasons(const char* device, unsigned long long* reasons) {
  *reasons = strtoull(device, NULL, 16);
  return 0;
}

/* NOLINTEND(readability-identifier-naming) */
