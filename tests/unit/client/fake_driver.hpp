// Stands in for libcuda.so.1, with three cards: the fake worker's "Fake GPU", an "Other GPU" with
// as many SMs, and a MIG slice of the first. CUDA_VISIBLE_DEVICES, such as "2,0", picks among them.
#pragma once

/// A CUfunction is the address of one of these.
struct FakeFunction {
  const char* name;
  int attributes[9];  // indexed by CUfunction_attribute
};

extern "C" {
void fake_set_device(int device);
int cuCtxGetDevice(int* device);
int cuDeviceGetCount(int* count);
}
