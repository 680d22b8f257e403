// Kernels that read variables, for the tests of what is found in nvcc's own output.
__constant__ float taps[8];
__constant__ float given[2] = {1, 2};
__device__ float table[8];
__device__ unsigned counter;

__device__ __noinline__ float look_up(int i) { return table[i]; }

extern "C" __global__ void reads_all(float* y, int i) {
  y[atomicAdd(&counter, 1)] = taps[i] + given[i] + look_up(i);
}

extern "C" __global__ void reads_none(float* y) { y[0] = 0; }
