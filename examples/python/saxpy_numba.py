"""Launches a Numba kernel as gridtune says, and checks the result against NumPy.

First: gridtune plugin add --bundled && gridtune tune saxpy --size 2^24
"""

import numpy as np
from numba import cuda

import gridtune

N = 1 << 24


# With one signature, Numba compiles it now, so its limit on threads is known.
@cuda.jit("void(float32, float32[::1], float32[::1])")
def saxpy(a, x, y):
    for i in range(cuda.grid(1), y.size, cuda.gridsize(1)):
        y[i] = a * x[i] + y[i]


# The contract of the bundled saxpy, whose winners were timed on the same loop in CUDA C++.
tuned = gridtune.Kernel(
    gridtune.contract("saxpy").grid_stride(), max_threads=saxpy.get_max_threads_per_block()
)


def main() -> None:
    a = np.float32(2)
    x, y = np.random.default_rng(0).random((2, N), dtype=np.float32)
    stream = cuda.stream()
    device_x, device_y = cuda.to_device(x, stream=stream), cuda.to_device(y, stream=stream)

    launch = tuned.query(N)
    if not launch.empty:
        saxpy[launch.grid, launch.block, stream, launch.shared_bytes](a, device_x, device_y)

    result = device_y.copy_to_host(stream=stream)
    stream.synchronize()
    np.testing.assert_allclose(result, a * x + y, rtol=1e-6)
    print(f"grid {launch.grid}, block {launch.block}, origin {launch.origin}", tuned.explain())
    print("the result matches NumPy's")


if __name__ == "__main__":
    main()
