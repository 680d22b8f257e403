// Built once for each value of the macros below, as if someone had edited it.

#ifndef KERNEL_EDIT
#define KERNEL_EDIT 0
#endif
#ifndef DATA_EDIT
#define DATA_EDIT 0
#endif

__constant__ float weights[2] = {1, 2 + DATA_EDIT};

__global__ void scale(float* x) { x[threadIdx.x] *= weights[1] + 3 + KERNEL_EDIT; }

// With internal linkage, its host and device symbols differ.
namespace {
template <int Offset>
__global__ void shift(float* x) {
  x[threadIdx.x] += Offset + KERNEL_EDIT;
}
}  // namespace

#ifdef OTHER_EDITS
__global__ void neighbour(int* x) { x[threadIdx.x] = 7; }
int host_function(int x) { return x * x; }
#endif

void* keep_the_instance() { return reinterpret_cast<void*>(shift<5>); }
