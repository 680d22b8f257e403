#pragma once

#include <vector>

struct NamedKernel {
  const char* name;
  void (*function)(float*, int);
};

std::vector<NamedKernel> edited_kernels();
bool is_right(float value);

using Callback = float (*)(float);

#ifdef __CUDACC_RDC__
__device__ float in_other_object(float x);
#endif
