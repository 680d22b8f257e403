"""Tunes with Kernel Tuner: one line of JSON in for each case, and one out.

Only `tune_kernel` is timed. Imports, the CUDA context, the data and NVRTC's start are not.
"""

import json
import math
import random
import re
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from cases import Json, Triple, triple

ROOT = Path(__file__).resolve().parents[2]
PARAMETERS = ("block_size_x", "block_size_y", "block_size_z", "blocks_per_sm")
# To the genetic algorithm, an exact grid should be the neighbour of the most generous cap.
EXACT = 1e6
# spmv_csr takes a struct by value, and Kernel Tuner's CuPy backend turns those into pointers.
KERNELS = (
    "vector_add",
    "saxpy",
    "gelu",
    "dot",
    "histogram",
    "transpose",
    "stencil3d",
    "softmax_rows",
)


def kernel_source(kernel: str) -> str:
    """The bundled header without its contract, which is host code that NVRTC cannot compile."""
    source = (ROOT / "plugins/kernels" / kernel / f"{kernel}.cuh").read_text()
    device = (ROOT / "client" / "include" / "gridtune" / "device.cuh").read_text()
    source = re.sub(r"inline constexpr auto \w+_contract\b[^;]*;", "", source)
    source = source.replace("#include <gridtune/contract.hpp>", "")
    return source.replace("#include <gridtune/device.cuh>", device).replace("#pragma once", "")


def arguments(kernel: str, size: Triple) -> list[Any]:
    import numpy as np

    generator = np.random.default_rng(0)
    n = math.prod(size)

    def array(dtype: Any = np.float32, low: float = 0, high: float = 1) -> Any:
        return generator.uniform(low, high, n).astype(dtype)

    match kernel:
        case "vector_add":
            return [array(), array(), array(), np.uint64(n)]
        case "saxpy":
            return [np.float32(2), array(), array(), np.uint64(n)]
        case "gelu":
            return [array(np.float16, -4, 4), array(np.float16), np.uint64(n)]
        case "dot":
            return [array(), array(), np.zeros(1, np.float32), np.uint64(n)]
        case "histogram":
            return [array(np.uint8, 0, 256), np.zeros(256, np.uint32), np.uint64(n)]
        case "transpose":
            return [array(), array(), *map(np.uint32, size[:2])]
        case "stencil3d":
            return [array(), array(), *map(np.int32, size)]
        case "softmax_rows":
            return [array(np.float32, -4, 4), array(), *map(np.int32, size[:2])]
    raise ValueError(f"no arguments for {kernel}")


def search(request: Json) -> Json:
    import numpy as np
    from kernel_tuner import tune_kernel

    kernel = request["kernel"]
    launches = {
        (*launch["block"], float(launch["blocks_per_sm"] or EXACT)): launch
        for launch in request["launches"]
    }

    def launch_of(parameters: Json) -> Any:
        return launches[tuple(parameters[name] for name in PARAMETERS)]

    def in_space(
        block_size_x: int, block_size_y: int, block_size_z: int, blocks_per_sm: float
    ) -> bool:
        return (block_size_x, block_size_y, block_size_z, blocks_per_sm) in launches

    values = {name: sorted({key[i] for key in launches}) for i, name in enumerate(PARAMETERS)}
    weights = {"stencil3d_weights": np.array([0.4, 0.15, 0.1, 0.05], np.float32)}
    source = kernel_source(kernel)
    data = arguments(kernel, triple(request["size"]))
    random.seed(request["seed"])
    np.random.seed(request["seed"])

    start = time.perf_counter()
    results, environment = tune_kernel(
        kernel,
        source,
        # With no divisors, the problem size is the grid.
        lambda parameters: tuple(launch_of(parameters)["grid"]),
        data,
        values,
        grid_div_x=[],
        grid_div_y=[],
        grid_div_z=[],
        restrictions=in_space,
        strategy=request["strategy"],
        lang="cupy",
        compiler_options=["--std=c++17"],
        cmem_args=weights if kernel == "stencil3d" else None,
        quiet=True,
    )
    seconds = time.perf_counter() - start
    return {
        **launch_of(environment["best_config"]),
        "seconds": seconds,
        "compile_seconds": sum(result["compile_time"] for result in results) / 1e3,
        "evaluations": len({tuple(result[name] for name in PARAMETERS) for result in results}),
    }


def main() -> None:
    import cupy

    cupy.arange(1).get()  # creates the context and loads NVRTC
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            answer = search(json.loads(line))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
