// Device functions that edited_kernels.cu reaches through the device linker.
#include "tests/daemon/worker/edited_kernels.hpp"

#ifndef KERNEL_EDIT
#define KERNEL_EDIT 0
#endif

__device__ float in_other_object(float x) { return x + 1 + KERNEL_EDIT; }

__device__ float callback(float x) { return x * (2 + KERNEL_EDIT); }
__device__ Callback callback_pointer = callback;
