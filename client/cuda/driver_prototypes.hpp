// Stands in for <cuda.h> in libgridtune, which builds without the toolkit. Handles are `void*`,
// and enums are `int`. These functions are never defined: call them with GRIDTUNE_DRIVER.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/cuda/driver_api.hpp"

namespace gridtune {

// NOLINTBEGIN(readability-identifier-naming)
int cuInit(unsigned flags);
int cuDriverGetVersion(int* version);
int cuGetErrorString(int error, const char** text);
int cuDeviceGet(int* device, int ordinal);
int cuDeviceGetName(char* name, int length, int device);
int cuDeviceGetUuid_v2(void* uuid, int device);
int cuDeviceGetAttribute(int* value, int attribute, int device);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxGetDevice(int* device);
int cuCtxGetCurrent(void** context);
int cuCtxSetCurrent(void* context);
int cuThreadExchangeStreamCaptureMode(int* mode);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamSynchronize(void* stream);
int cuStreamDestroy_v2(void* stream);
int cuModuleLoadData(void** module, const void* image);
int cuModuleUnload(void* module);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuModuleGetGlobal_v2(std::uint64_t* address, std::size_t* bytes, void* module,
                         const char* name);
int cuMemcpyHtoDAsync_v2(std::uint64_t to, const void* from, std::size_t bytes, void* stream);
int cuFuncGetName(const char** name, void* function);
int cuFuncGetModule(void** module, void* function);
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void* function, int threads,
                                                std::size_t shared_bytes);
int cuFuncGetAttribute(int* value, int attribute, void* function);
int cuFuncSetAttribute(void* function, int attribute, int value);
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream, void** arguments, void** extra);
// NOLINTEND(readability-identifier-naming)

}  // namespace gridtune
