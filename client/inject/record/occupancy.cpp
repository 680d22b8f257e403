#include "client/inject/record/occupancy.hpp"

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {

OccupancyCalculator::OccupancyCalculator() {
  int count = 0;
  GRIDTUNE_DRIVER(cuDeviceGetCount, &count);
  for (CUdevice ordinal = 0; ordinal < count; ++ordinal) {
    const auto attribute = [ordinal](CUdevice_attribute which) {
      int value = 0;
      GRIDTUNE_DRIVER(cuDeviceGetAttribute, &value, which, ordinal);
      return value;
    };
    cudaOccDeviceProp& device = devices_.emplace_back();
    device.computeMajor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    device.computeMinor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device.maxThreadsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    device.maxThreadsPerMultiprocessor =
        attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    device.regsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
    device.regsPerMultiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
    device.warpSize = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    device.sharedMemPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    device.sharedMemPerMultiprocessor =
        attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    device.numSms = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device.sharedMemPerBlockOptin =
        attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    device.reservedSharedMemPerBlock =
        attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  }
}

void OccupancyCalculator::describe(const ActivityRecord& record, SurveyCounts& counts) const {
  if (record.deviceId >= devices_.size()) {
    return;
  }
  const cudaOccDeviceProp& device = devices_[record.deviceId];
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = device.maxThreadsPerBlock;
  function.numRegs = record.registersPerThread;
  function.sharedSizeBytes = record.staticSharedMemory;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = record.dynamicSharedMemory;
  function.numBlockBarriers = 1;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const int threads = record.blockX * record.blockY * record.blockZ;
  counts.sm_count = device.numSms;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads,
                                              record.dynamicSharedMemory) == CUDA_OCC_SUCCESS) {
    const int warps =
        result.activeBlocksPerMultiprocessor * ((threads + device.warpSize - 1) / device.warpSize);
    counts.occupancy = static_cast<float>(warps * device.warpSize) /
                       static_cast<float>(device.maxThreadsPerMultiprocessor);
  }
}

}  // namespace gridtune::inject
