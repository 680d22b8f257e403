#!/usr/bin/env python3
"""Measures gridtune.triton beside its peers. It needs the installed package and an idle GPU."""

import argparse
import json
import multiprocessing
import shutil
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import gridtune
from triton_process import run_job

HERE = Path(__file__).parent
SECTIONS = ("first-key", "new-keys", "lengths", "repeats")
OWN_WORKLOADS = ("gelu", "norm", "product")
STEPS = 200
# Triton sweeps at every step, and so does the referee, so they take only one step in so many.
TRITONS_STEPS, JUDGED_STEPS = 50, 8
Calls = list[dict[str, Any]]


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.home = scratch / "home"
        self.processes: list[Any] = []

    def run(
        self, tuner: str, compiled: str = "shared", disk_cache: bool = False, **job: Any
    ) -> Any:
        job = {
            "tuner": tuner,
            "workloads": str(self.options.workloads),
            "names": self.options.names,
        } | job
        shared = compiled == "shared" and self.options.cache
        variables = {
            "GRIDTUNE_HOME": str(self.home),
            "TRITON_CACHE_DIR": str(shared or self.scratch / compiled),
            "TRITON_CACHE_AUTOTUNING": str(int(disk_cache)),
        }
        # This process has imported PyTorch, which takes seconds, and has not started CUDA.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            self.processes.append(job | process.submit(run_job, job, variables).result())
        return self.processes[-1]

    def forget(self) -> None:
        if self.home.exists():
            gridtune.Daemon(home=self.home).stop()
            shutil.rmtree(self.home)

    def jobs(self) -> int:
        return max((job.id for job in gridtune.Daemon(home=self.home).jobs()), default=0)

    def first_key(self) -> None:
        for name in self.options.names or OWN_WORKLOADS:
            self.forget()
            own, peer = (
                total(self.run(tuner, f"{tuner}-{name}", names=[name], sizes=1)["calls"])
                for tuner in ("gridtune", "triton")
            )
            print(f"first key, {name}: {comparison('triton', peer, own)}")

    def new_keys(self) -> None:
        """A first pass leaves everything compiled in Triton's cache on disk."""
        self.run("gridtune")
        self.forget()
        own = self.run("gridtune")["calls"]
        peers = {
            name: {each["key"]: each for each in self.run(name, disk_cache=True)["calls"]}
            for name in self.options.peers
        }
        judged = self.run("referee")["calls"]
        times = {each["key"]: each["times"] for each in judged}
        for each in own:
            if known := times.get(key := each["key"]):
                calls = {name: calls[key] for name, calls in peers.items() if key in calls}
                picks = ", ".join(
                    f"{name} {call['seconds']:.3f} s {regret(call, known):5.1%}"
                    for name, call in (calls | {"gridtune": each}).items()
                )
                print(f"  {key[:60]:60} {len(known):3} of {min(known.values()):7.1f} us: {picks}")
        for name, calls in peers.items():
            # The process's first key also waits for the daemon and for Triton's own start.
            for loads, where in ((False, "in memory"), (True, "on disk")):
                keys = [each for each in own[1:] if each["key"] in calls and each["loads"] == loads]
                if ratios := [calls[each["key"]]["seconds"] / each["seconds"] for each in keys]:
                    print(
                        f"{len(ratios)} new keys, with the code {where}: "
                        f"{statistics.geometric_mean(ratios):.1f}x less than {name}, "
                        f"from {min(ratios):.1f}x to {max(ratios):.1f}x"
                    )
            print(f"{name}'s regret: {regret_text(list(calls.values()), judged)}")
        print(f"gridtune's regret: {regret_text(own, judged)}")
        self.second_process()

    def second_process(self) -> None:
        before = self.jobs()
        own, peer = (self.run(t, disk_cache=True, launches=True) for t in ("gridtune", "triton"))
        times = comparison("triton with its disk cache", total(peer["calls"]), total(own["calls"]))
        print(f"a second process: {times}, with {self.jobs() - before} jobs")
        for label, microseconds in own["launches"].items():
            tritons = peer["launches"][label]
            print(f"  a call, {label}: triton {tritons:.1f} us, gridtune {microseconds:.1f} us")

    def lengths(self) -> None:
        for name in self.options.names or OWN_WORKLOADS:
            job: dict[str, Any] = {"names": [name], "steps": STEPS}
            self.run("gridtune", **job)
            self.forget()
            own = self.run("gridtune", **job)["calls"]
            sampled = self.run("triton", every=TRITONS_STEPS, **job)["calls"]
            peer = statistics.median(each["seconds"] for each in sampled) * len(own)
            judged = self.run("referee", every=JUDGED_STEPS, **job)["calls"]
            times = comparison(f"triton (from {len(sampled)} steps)", peer, total(own))
            print(
                f"{STEPS} lengths, {name}: {times}, in {self.jobs()} jobs; "
                f"regret {regret_text(own, judged)}"
            )

    def repeats(self) -> None:
        for forgets in (False, True):
            runs = []
            for _ in range(self.options.repeats):
                if forgets:
                    self.forget()
                runs.append([each["pick"] for each in self.run("gridtune")["calls"]])
            changed = sum(len(set(picks)) > 1 for picks in zip(*runs, strict=True))
            store = "an empty store each time" if forgets else "one store"
            print(f"{len(runs)} runs with {store}: {changed} of {len(runs[0])} winners change")


def total(calls: Calls) -> float:
    return float(sum(each["seconds"] for each in calls))


def comparison(name: str, peer: float, own: float) -> str:
    return f"{name} {peer:.2f} s, gridtune {own:.2f} s, {peer / own:.1f}x less"


def regret(call: dict[str, Any], times: dict[str, float]) -> float:
    return times[call["pick"]] / min(times.values()) - 1


def regret_text(calls: Calls, judged: Calls) -> str:
    times = {each["key"]: each["times"] for each in judged}
    regrets = [regret(each, times[each["key"]]) for each in calls if times.get(each["key"])]
    mean = statistics.geometric_mean(1 + each for each in regrets) - 1
    return f"{mean:.2%} (at worst {max(regrets):.1%}, {len(regrets)} keys)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--workloads", type=Path, default=HERE / "workloads.py", help="a file like workloads.py"
    )
    parser.add_argument("--names", nargs="+", default=[], help="of the workloads to run")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--peers", nargs="+", choices=("triton", "helion"), default=["triton"])
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument(
        "--cache", type=Path, help="a folder in which Triton keeps what it compiles"
    )
    parser.add_argument("--output", type=Path, help="gets every call's time and pick, as JSON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gridtune-") as scratch:
        bench = Bench(options, Path(scratch))
        try:
            for section in options.only:
                getattr(bench, section.replace("-", "_"))()
        finally:
            bench.forget()
            if options.output:
                options.output.write_text(json.dumps(bench.processes))


if __name__ == "__main__":
    main()
