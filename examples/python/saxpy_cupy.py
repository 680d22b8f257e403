"""Launches a CuPy RawKernel as gridtune says, and checks the result against NumPy.

First: gridtune plugin add --bundled && gridtune tune saxpy --size 2^24
"""

import cupy as cp
import numpy as np

import gridtune

N = 1 << 24

saxpy = cp.RawKernel(
    r"""
    extern "C" __global__ void saxpy(float a, const float* __restrict__ x, float* __restrict__ y,
                                     unsigned long long n) {
      const unsigned long long stride = 1ULL * gridDim.x * blockDim.x;
      for (unsigned long long i = 1ULL * blockIdx.x * blockDim.x + threadIdx.x; i < n;
           i += stride) {
        y[i] = a * x[i] + y[i];
      }
    }
    """,
    "saxpy",
)

# The contract of the bundled saxpy. That plugin has another build of this loop, under a mangled
# name, so its winners are served only because of match="contract".
tuned = gridtune.Kernel(gridtune.contract("saxpy").grid_stride(), saxpy, match="contract")


def main() -> None:
    a = np.float32(2)
    x, y = np.random.default_rng(0).random((2, N), dtype=np.float32)
    device_x, device_y = cp.asarray(x), cp.asarray(y)

    launch = tuned.query(N)
    if not launch.empty:
        arguments = (a, device_x, device_y, np.uint64(N))
        saxpy(launch.grid, launch.block, arguments, shared_mem=launch.shared_bytes)

    np.testing.assert_allclose(device_y.get(), a * x + y, rtol=1e-6)
    print(f"grid {launch.grid}, block {launch.block}, origin {launch.origin}", tuned.explain())
    print("the result matches NumPy's")


if __name__ == "__main__":
    main()
