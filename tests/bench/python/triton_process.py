"""One process of triton_autotune.py: it runs one job under one tuner."""

import functools
import importlib.util
import os
import random
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch
from cold_referee import judge
from triton.runtime import autotuner

LAUNCHES, BATCHES = 200, 7
Launches = Mapping[str, Callable[[], Any]]
# It takes the place of Triton's timing, and the least number wins.
Timer = Callable[[Launches], dict[str, float]]


def helions_pick(launches: Launches) -> dict[str, float]:
    from helion import Config
    from helion.autotuner import EnumFragment, autotune

    best = autotune(
        {"name": EnumFragment(tuple(launches))},
        lambda config: launches[config["name"]],
        [],
        algorithm="FiniteSearch",
        configs=[Config(name=name) for name in launches],
        autotune_accuracy_check=False,
        autotune_benchmark_subprocess=False,  # The launches hold this process's tensors.
        autotune_progress_bar=False,
    )
    return {best["name"]: 0}


def loaded_kernels(tuner: Any) -> int:
    function = tuner
    while not hasattr(function, "device_caches"):
        function = function.fn
    return sum(len(caches[0]) for caches in function.device_caches.values())


class Watch:
    """Notes each autotuner's pick for each new key, and how long that call took."""

    def __init__(self, timer: Timer | None) -> None:
        self.calls: list[dict[str, Any]] = []
        self.label = ""
        run = autotuner.Autotuner.run

        def watched(tuner: Any, *args: Any, **kwargs: Any) -> Any:
            if len(tuner.configs) == 1:
                return run(tuner, *args, **kwargs)
            known, loaded = len(tuner.cache), loaded_kernels(tuner)
            times: dict[str, float] = {}
            if timer:
                tuner.cache_results = False
                tuner._bench = functools.partial(self._bench, timer, tuner, times)
            torch.cuda.synchronize()
            start = time.perf_counter()
            kernel = run(tuner, *args, **kwargs)
            seconds = time.perf_counter() - start
            if len(tuner.cache) > known:
                name = f"{self.label} {tuner.base_fn.__name__} {list(tuner.cache)[-1]}"
                self.calls.append(
                    {
                        "key": name,
                        "seconds": seconds,
                        "pick": str(tuner.best_config),
                        "times": times,
                        "loads": loaded_kernels(tuner) > loaded,
                    }
                )
            return kernel

        self.undo = functools.partial(setattr, autotuner.Autotuner, "run", run)
        autotuner.Autotuner.run = watched

    @staticmethod
    def _bench(
        timer: Timer, tuner: Any, times: dict[str, float], *args: Any, config: Any, **kwargs: Any
    ) -> list[float]:
        def launch(each: Any) -> None:
            if each.pre_hook:
                each.pre_hook(tuner.nargs | kwargs | each.all_kwargs())
            tuner.fn.run(*args, **kwargs, **each.all_kwargs())

        if not times:
            launches = {}
            for each in tuner.prune_configs(kwargs):
                try:
                    launch(each)
                    launches[str(each)] = functools.partial(launch, each)
                except Exception as error:
                    print(f"left out: {each}: {type(error).__name__}", file=sys.stderr)
            times.update(timer(launches))
        return [times.get(str(config), float("inf"))] * 3


def launch_microseconds(call: Callable[[], Any]) -> float:
    batches = []
    for _ in range(BATCHES):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(LAUNCHES):
            call()
        batches.append((time.perf_counter() - start) / LAUNCHES * 1e6)
    return sorted(batches)[BATCHES // 2]


def random_sizes(sizes: list[Any], steps: int) -> list[Any]:
    """The first extent is drawn from a sixteenth of the first size's to all of it."""
    draw = random.Random(1).randint
    first = sizes[0]
    if isinstance(first, int):
        return [draw(first // 16, first) for _ in range(steps)]
    return [(draw(first[0] // 16, first[0]), *first[1:]) for _ in range(steps)]


def run_job(job: dict[str, Any], variables: dict[str, str]) -> dict[str, Any]:
    os.environ |= variables
    if job["tuner"] == "gridtune":
        importlib.import_module("gridtune.triton").install()
    if job["tuner"] == "helion":
        importlib.import_module("helion.autotuner")
    spec = importlib.util.spec_from_file_location("workloads", job["workloads"])
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    watch = Watch({"referee": judge, "helion": helions_pick}.get(job["tuner"]))
    first_calls = {}
    for name in job["names"] or module.WORKLOADS:
        prepare, sizes = module.WORKLOADS[name]
        if job.get("steps"):
            sizes = random_sizes(sizes, job["steps"])[:: job.get("every", 1)]
        for size in sizes[: job.get("sizes")]:
            watch.label = f"{name} {size}"
            first_calls[watch.label] = call = prepare(size)
            call()
            torch.cuda.synchronize()
            if not job.get("launches"):
                first_calls.clear()
    watch.undo()
    launches = {label: launch_microseconds(call) for label, call in first_calls.items()}
    return {"calls": watch.calls, "launches": launches}
