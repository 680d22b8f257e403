// Describes GPUs and functions through the CUDA driver. This needs no toolkit to build.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/model/keys/identity.hpp"

namespace gridtune {

struct Gpu {
  DeviceModel model;
  std::string uuid;  ///< as CUDA_VISIBLE_DEVICES takes it
  std::uint32_t max_shared_bytes = 0;
};

struct GpuList {
  std::vector<Gpu> gpus;  ///< by this process's ordinals
  std::string problem;    ///< why there is none
  std::uint32_t driver_version = 0;
};

/// Starts the driver, which takes about 0.2 s, but makes no context.
GpuList list_gpus();

/// The current context's device, or else device 0.
std::optional<Gpu> current_gpu();

/// Of the same GPU. `attribute` is a CUdevice_attribute, or the cudaDeviceAttr of that number.
std::optional<int> gpu_attribute(int attribute);

/// `function` is a CUfunction of the current context.
std::optional<FunctionInfo> describe_function(void* function);

/// Returns whether the driver agreed.
bool allow_dynamic_shared_bytes(void* function, std::uint32_t bytes);

}  // namespace gridtune
