#!/usr/bin/env python3
"""Times `Kernel.query`, and `gridtune.tune` beside Kernel Tuner. It needs CuPy and an idle GPU."""

import os
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

import cupy as cp
import gridtune
import kernel_tuner
import numpy as np

SAXPY = r"""
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = a * x[i] + y[i];
}"""
BLOCKS = range(32, 1025, 32)
# gridtune's caps on a grid, in blocks per SM. The last is none.
CAPS = [0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 1 << 20]


def seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def microseconds(statement: str, **names: Any) -> float:
    return min(timeit.repeat(statement, number=2000, repeat=7, globals=names)) / 2000 * 1e6


def with_kernel_tuner(arguments: list[Any], n: int) -> Any:
    sms = cp.cuda.Device().attributes["MultiProcessorCount"]

    def blocks(block: int, cap: float) -> int:
        return int(min(-(-n // block), cap * sms))

    def is_distinct(block_size_x: int, cap: float) -> bool:
        return cap == CAPS[-1] or blocks(block_size_x, cap) < blocks(block_size_x, CAPS[-1])

    return kernel_tuner.tune_kernel(
        "saxpy",
        SAXPY,
        lambda values: blocks(values["block_size_x"], values["cap"]),
        arguments,
        {"block_size_x": list(BLOCKS), "cap": CAPS},
        grid_div_x=[],
        restrictions=is_distinct,
        lang="cupy",
        quiet=True,
    )[0]


def compare_at(n: int) -> None:
    x, y = np.random.default_rng(0).random((2, n), dtype=np.float32)
    arguments = [np.float32(2), x, y, np.int32(n)]
    own, tuned = seconds(lambda: gridtune.tune(SAXPY, arguments, rewrites=False))
    whole, _ = seconds(lambda: gridtune.tune(SAXPY, arguments))
    peer, tried = seconds(lambda: with_kernel_tuner(arguments, n))
    print(
        f"tune at {n}: Kernel Tuner {peer:.2f} s for {len(tried)} launches, "
        f"gridtune {own:.3f} s for {tuned.results[0].candidates}, {peer / own:.0f}x less; "
        f"{whole:.3f} s with rewrites"
    )


def main() -> None:
    x, y = cp.ones((2, 1024), cp.float32)
    with tempfile.TemporaryDirectory(prefix="gridtune-") as home:
        os.environ |= {"GRIDTUNE_HOME": home, "CUPY_CACHE_DIR": home}
        try:
            compare_at(1 << 22)  # This also starts the daemon and a worker.
            compare_at(1 << 18)
            tuned, raw = gridtune.tune(SAXPY, [2.0, x, y, 1024]), cp.RawKernel(SAXPY, "saxpy")
            scalars = {"a": np.float32(2), "n": np.int32(1024)}
            own = microseconds("tuned(a, x, y, n)", tuned=tuned, x=x, y=y, **scalars)
            plain = microseconds("raw((4,), (256,), (a, x, y, n))", raw=raw, x=x, y=y, **scalars)
            print(f"a launch: TunedKernel {own:.1f} us, CuPy's RawKernel {plain:.1f} us")
            gridtune.Daemon().add_plugins(bundled=True)
            gridtune.Daemon().tune("saxpy", sizes=[1 << 20])
            kernel = gridtune.Kernel(gridtune.contract("saxpy").grid_stride())
            same = microseconds("kernel.query(1048576)", kernel=kernel)
            other = microseconds("kernel.query(1048576); kernel.query(5000)", kernel=kernel) / 2
            print(f"Kernel.query: {same:.3f} us, and {other:.3f} us if each answer differs")
        finally:
            gridtune.Daemon().stop()


if __name__ == "__main__":
    main()
