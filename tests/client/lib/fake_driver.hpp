// Stands in for libcuda.so.1, with three cards: the fake worker's "Fake GPU", an "Other GPU" with
// as many SMs, and a MIG slice of the first. CUDA_VISIBLE_DEVICES, such as "2,0", picks among them.
#pragma once

#include "tests/client/lib/fake_function.hpp"

extern "C" {
void fake_set_device(int device);
int cuCtxGetDevice(int* device);
int cuDeviceGetCount(int* count);
}
