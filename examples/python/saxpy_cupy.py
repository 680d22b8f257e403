"""Tunes a CuPy RawKernel on its own arrays, launches the winner, and checks the result."""

import cupy as cp

import gridtune

N = 1 << 24

saxpy = cp.RawKernel(
    r"""
    extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        y[i] = a * x[i] + y[i];
      }
    }
    """,
    "saxpy",
)


def main() -> None:
    x, y = cp.random.default_rng(0).random((2, N), dtype=cp.float32)
    expected = 2 * x + y

    tuned = gridtune.tune(saxpy, [2.0, x, y, N])
    tuned(2.0, x, y, N)

    cp.testing.assert_allclose(y, expected, rtol=1e-6)
    print(f"grid {tuned.launch.grid}, block {tuned.launch.block}: right")


if __name__ == "__main__":
    main()
