#include "daemon/worker/cuda/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

namespace gridtune::worker {
namespace {

// The values and layouts of nvml.h, which NVML's ABI fixes.
constexpr int success = 0;
constexpr int function_not_found = 13;
constexpr unsigned driver_release_bytes = 80;

enum ClockEvent : unsigned long long {  // NOLINT(performance-enum-size)
  hardware_slowdown = 0x08,
  software_thermal_slowdown = 0x20,
  hardware_thermal_slowdown = 0x40,
  power_brake_slowdown = 0x80,
};

struct Utilisation {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

}  // namespace

/// The arguments' types must be exactly those of the function's parameters.
template <class... Arguments>
int Nvml::call(const char* name, Arguments... arguments) const {
  void* const function = library_ != nullptr ? ::dlsym(library_, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : function_not_found;
}

Nvml::Nvml(const std::string& uuid, const char* library)
    : library_(::dlopen(library, RTLD_LAZY | RTLD_LOCAL)) {
  if (library_ == nullptr) {
    problem_ = fmt::format(
        "{} was not found; in a container, add `utility` to NVIDIA_DRIVER_CAPABILITIES", library);
  } else if (const int error = call("nvmlInit_v2"); error != success) {
    problem_ = complaint("start", error);
  } else if (const int lost = call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_);
             lost != success) {
    problem_ = complaint("find the GPU", lost);
  }
}

GpuLoad Nvml::load() const {
  GpuLoad load{.throttled = throttled(), .problem = problem_};
  if (!problem_.empty()) {
    return load;
  }
  Utilisation utilisation{};
  if (const int error = call("nvmlDeviceGetUtilizationRates", device_, &utilisation);
      error != success) {
    load.problem = complaint("read the GPU's utilisation", error);
  } else {
    load.utilisation = utilisation.gpu;
  }
  if (Memory memory{}; call("nvmlDeviceGetMemoryInfo", device_, &memory) == success) {
    load.free_bytes = memory.free;
  }
  return load;
}

bool Nvml::throttled() const {
  constexpr auto slowdowns = hardware_slowdown | software_thermal_slowdown |
                             hardware_thermal_slowdown | power_brake_slowdown;
  unsigned long long reasons = 0;
  return problem_.empty() &&
         call("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) == success &&
         (reasons & slowdowns) != 0;
}

std::string Nvml::driver_release() const {
  std::array<char, driver_release_bytes + 1> text{};
  return call("nvmlSystemGetDriverVersion", text.data(), driver_release_bytes) == success
             ? text.data()
             : "";
}

std::string Nvml::complaint(const char* action, int error) const {
  const auto text = reinterpret_cast<const char* (*)(int)>(::dlsym(library_, "nvmlErrorString"));
  return fmt::format("NVML cannot {}: {}", action,
                     text != nullptr ? text(error) : std::to_string(error));
}

}  // namespace gridtune::worker
