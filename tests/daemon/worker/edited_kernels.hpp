#pragma once

#include <vector>

struct NamedKernel {
  const char* name;
  void (*function)(float*, int);
};

std::vector<NamedKernel> edited_kernels();
bool is_right(float value);

#ifdef __CUDACC_RDC__
using Callback = float (*)(float);
__device__ float in_other_object(float x);
#endif
