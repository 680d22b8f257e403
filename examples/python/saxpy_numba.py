"""Tunes a Numba kernel on its own arrays, launches the winner, and checks the result."""

import numpy as np
from numba import cuda

import gridtune

N = 1 << 24


@cuda.jit
def saxpy(a, x, y):
    for i in range(cuda.grid(1), y.size, cuda.gridsize(1)):
        y[i] = a * x[i] + y[i]


def main() -> None:
    a = np.float32(2)
    x, y = np.random.default_rng(0).random((2, N), dtype=np.float32)
    device_x, device_y = cuda.to_device(x), cuda.to_device(y)

    tuned = gridtune.tune(saxpy, [a, device_x, device_y])
    tuned(a, device_x, device_y)

    np.testing.assert_allclose(device_y.copy_to_host(), a * x + y, rtol=1e-6)
    print(f"grid {tuned.launch.grid}, block {tuned.launch.block}: right")


if __name__ == "__main__":
    main()
