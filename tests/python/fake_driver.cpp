// Stands in for libcuda.so.1. Device 0 is the fake worker's model and device 1 is another.
// A CUfunction is the address of a FakeFunction.
#include <cstddef>
#include <cstdio>

struct FakeFunction {
  const char* name;
  int attributes[9];  // indexed by CUfunction_attribute
};

namespace {
constexpr int invalid_handle = 400;
thread_local int current_device = 0;
}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

void fake_set_device(int device) { current_device = device; }

int cuInit(unsigned /*flags*/) { return 0; }

int cuCtxGetDevice(int* device) {
  *device = current_device;
  return 0;
}

int cuDeviceGetName(char* name, int length, int device) {
  std::snprintf(name, static_cast<std::size_t>(length), "%s GPU", device == 0 ? "Fake" : "Other");
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char* /*uuid*/, int /*device*/) { return 0; }

int cuDeviceGetAttribute(int* value, int which, int /*device*/) {
  switch (which) {
    case 16:  // SMs
      *value = 16;
      break;
    case 75:  // the major compute capability
      *value = 9;
      break;
    case 97:  // shared bytes after the opt-in
      *value = 227 * 1024;
      break;
    default:
      *value = 0;
  }
  return 0;
}

int cuFuncGetAttribute(int* value, int which, const FakeFunction* function) {
  *value = function->attributes[which];
  return function->name != nullptr ? 0 : invalid_handle;
}

int cuFuncSetAttribute(FakeFunction* function, int which, int value) {
  function->attributes[which] = value;
  return 0;
}

int cuFuncGetName(const char** name, const FakeFunction* function) {
  *name = function->name;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
