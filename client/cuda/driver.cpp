#include "client/cuda/driver.hpp"

#include <array>

#include "client/cuda/attributes.hpp"
#include "client/cuda/driver_prototypes.hpp"

namespace gridtune {
namespace {

using driver_api::success;

std::string uuid_text(const std::array<unsigned char, 16>& bytes) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) {
      text += '-';
    }
    text += hex[bytes[i] >> 4U];
    text += hex[bytes[i] & 15U];
  }
  return text;
}

std::optional<Gpu> describe_gpu(int device) {
  std::array<char, 256> name{};
  std::array<unsigned char, 16> uuid{};
  bool known =
      GRIDTUNE_DRIVER(cuDeviceGetName, name.data(), int{name.size() - 1}, device) == success &&
      GRIDTUNE_DRIVER(cuDeviceGetUuid_v2, uuid.data(), device) == success;
  const auto attribute = [&](int which) {
    int value = 0;
    known = known && GRIDTUNE_DRIVER(cuDeviceGetAttribute, &value, which, device) == success;
    return static_cast<std::uint32_t>(value);
  };
  Gpu gpu{{name.data(), attribute(compute_capability_major), attribute(compute_capability_minor),
           attribute(multiprocessor_count)},
          {},
          attribute(max_shared_memory_per_block_optin)};
  const bool slice = gpu.model.name.find(" MIG ") != std::string::npos;
  gpu.uuid = (slice ? "MIG-" : "GPU-") + uuid_text(uuid);
  return known ? std::optional{gpu} : std::nullopt;
}

std::optional<int> device_at(int ordinal) {
  int device = 0;
  return GRIDTUNE_DRIVER(cuDeviceGet, &device, ordinal) == success ? std::optional{device}
                                                                   : std::nullopt;
}

std::optional<Gpu> gpu_at(int ordinal) {
  const auto device = device_at(ordinal);
  return device ? describe_gpu(*device) : std::nullopt;
}

std::optional<int> current_device() {
  if (int device = 0; GRIDTUNE_DRIVER(cuCtxGetDevice, &device) == success) {
    return device;
  }
  return GRIDTUNE_DRIVER(cuInit, 0U) == success ? device_at(0) : std::nullopt;
}

}  // namespace

GpuList list_gpus() {
  GpuList list;
  if (!driver_api::is_installed()) {
    list.problem = "no NVIDIA driver is installed (libcuda.so.1 was not found)";
    return list;
  }
  int version = 0;
  GRIDTUNE_DRIVER(cuDriverGetVersion, &version);
  list.driver_version = static_cast<std::uint32_t>(version);
  if (const int error = GRIDTUNE_DRIVER(cuInit, 0U); error != success) {
    list.problem = "the NVIDIA driver says: " + driver_api::error_text(error);
    return list;
  }
  while (const auto gpu = gpu_at(static_cast<int>(list.gpus.size()))) {
    list.gpus.push_back(*gpu);
  }
  if (list.gpus.empty()) {
    list.problem = "the NVIDIA driver shows no GPU";
  }
  return list;
}

std::optional<Gpu> current_gpu() {
  const auto device = current_device();
  return device ? describe_gpu(*device) : std::nullopt;
}

std::optional<int> gpu_attribute(int attribute) {
  const auto device = current_device();
  int value = 0;
  return device && GRIDTUNE_DRIVER(cuDeviceGetAttribute, &value, attribute, *device) == success
             ? std::optional{value}
             : std::nullopt;
}

std::optional<FunctionInfo> describe_function(void* function) {
  bool known = true;
  const auto attribute = [&](int which) {
    int value = 0;
    known = known && GRIDTUNE_DRIVER(cuFuncGetAttribute, &value, which, function) == success;
    return static_cast<std::uint32_t>(value);
  };
  FunctionInfo info{{},
                    attribute(num_regs),
                    attribute(shared_size_bytes),
                    attribute(local_size_bytes),
                    attribute(max_threads_per_block)};
  if (const char* name = nullptr;
      known && GRIDTUNE_DRIVER(cuFuncGetName, &name, function) == success) {
    info.symbol = name;
  }
  return known ? std::optional{info} : std::nullopt;
}

bool allow_dynamic_shared_bytes(void* function, std::uint32_t bytes) {
  return GRIDTUNE_DRIVER(cuFuncSetAttribute, function, max_dynamic_shared_size_bytes,
                         static_cast<int>(bytes)) == success;
}

}  // namespace gridtune
