#!/usr/bin/env python3
"""Manifests, T1 files and `gridtune record` on the first GPU, each beside its baseline."""

import argparse
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from programs import Gridtune

MEASUREMENTS = 50
ROUNDS = 5
# A process's launches are a few percent faster or slower than the next one's.
SURVEY_ROUNDS = 15
TORCH_LAUNCHES = """
import time, torch
y = torch.zeros(33, device="cuda").add_(1)
start = time.perf_counter()
for _ in range(200_000):
    y.add_(1)
torch.cuda.synchronize()
print(time.perf_counter() - start)
"""


def kernel_tuner(t1_file: Path) -> None:
    """In a process of its own, whose caches are empty."""
    from kernel_tuner.interface import tune_kernel_T1

    start = time.perf_counter()
    results, _ = tune_kernel_T1(
        t1_file,
        device=0,
        strategy="genetic_algorithm",
        strategy_options={"max_fevals": MEASUREMENTS},
        output_T4=False,
    )
    seconds = time.perf_counter() - start
    best = min(row["time"] for row in results if isinstance(row.get("time"), float))
    print(f"Kernel Tuner: {len(results)} measurements in {seconds:.1f} s, best {best:.3f} ms")


def compare_t1(gridtune: Gridtune, t1_file: Path) -> None:
    start = time.perf_counter()
    (result,) = gridtune.json("tune", str(t1_file), "--evaluations", str(MEASUREMENTS))["results"]
    print(
        f"gridtune: {result['evaluations']} measurements in {time.perf_counter() - start:.1f} s, "
        f"best {result['time_ns'] / 1e6:.3f} ms, default {result['default_time_ns'] / 1e6:.3f} ms",
        flush=True,
    )
    with tempfile.TemporaryDirectory(prefix="gridtune-") as cache:
        cold = {**os.environ, "CUPY_CACHE_DIR": cache, "CUDA_CACHE_PATH": cache}
        subprocess.run([sys.executable, __file__, "--kernel-tuner", t1_file], env=cold, check=True)


def output_of(home: str, *words: str | Path) -> str:
    variables = {**os.environ, "GRIDTUNE_HOME": home}
    return subprocess.run(words, env=variables, capture_output=True, text=True, check=True).stdout


def served_product(gridtune: Gridtune, build: Path, home: str) -> None:
    report = gridtune.json("tune", "matmul")
    for result in report["results"]:
        print(
            f"matmul at {result['size'][0]}: {result['time_ns'] / 1e3:.1f} us, default "
            f"{result['default_time_ns'] / 1e3:.1f} us, after {result['evaluations']} variants"
        )
    runs = [output_of(home, build / "bin/gridtune-example-matmul") for _ in range(ROUNDS)]
    firsts = [float(re.findall(r"call: ([\d.]+) ms", run)[0]) for run in runs]
    print(f"tuned in {report['job']['seconds']:.1f} s")
    print(f"a first launch takes {min(firsts)} to {max(firsts)} ms")


def survey_cost(build: Path, home: str, rounds: int, *program: str | Path) -> None:
    """The program prints the seconds that its 200,000 launches took."""
    prefixes: dict[str, list[str | Path]] = {
        "alone": [],
        "with CUPTI idle": ["env", f"CUDA_INJECTION64_PATH={build}/tests/plugins/idle_cupti.so"],
        "surveyed": [build / "bin/gridtune", "record", "--"],
    }
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    for _ in range(rounds):
        for name, prefix in prefixes.items():
            times[name].append(float(output_of(home, *prefix, *program)))
    for name, seconds in times.items():
        print(
            f"200,000 launches by {Path(program[0]).name}, {name}: {median(seconds):.3f} s "
            f"({min(seconds):.3f} to {max(seconds):.3f}), "
            f"{median(seconds) / median(times['alone']) - 1:+.1%}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build"), help="holds bin/")
    parser.add_argument("--t1", type=Path, help="also tune this file, and have Kernel Tuner do so")
    parser.add_argument("--kernel-tuner", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.kernel_tuner:
        kernel_tuner(options.kernel_tuner)
        return
    build = options.build.resolve()
    with tempfile.TemporaryDirectory(prefix="gridtune-") as home:
        gridtune = Gridtune(build, home)
        try:
            survey_cost(build, home, SURVEY_ROUNDS, build / "tests/bin/gridtune-recorded", "many")
            if importlib.util.find_spec("torch"):
                survey_cost(build, home, ROUNDS, sys.executable, "-c", TORCH_LAUNCHES)
            served_product(gridtune, build, home)
            if options.t1:
                compare_t1(gridtune, options.t1.resolve())
        finally:
            gridtune.stop()


if __name__ == "__main__":
    main()
