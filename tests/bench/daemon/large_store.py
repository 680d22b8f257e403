"""What commands cost with very many winners. It needs no GPU.

    cmake --build build --target gridtune_cli gridtuned gridtune_fake_worker
    python3 tests/bench/daemon/large_store.py build [PART...]

CPU time is the command's and the daemon's together. The status is 1 if a target is missed.
"""

import argparse
import json
import math
import resource
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daemon_load import Daemon, milliseconds, private_daemon

DEVICE = "Lab GPU"
MAX_EXCHANGE_MB = 300
MAX_STATUS_MS = 100
MAX_REPORT_SECONDS = 3
MAX_LIST_SECONDS = 1
MAX_KEPT_MB = 50
CACHE_BYTES = 274_000_000


@dataclass
class Shape:
    kernels: int
    sizes: int
    rows: int = 92

    def __str__(self) -> str:
        return f"{self.kernels} x {self.sizes} winners, {self.rows} measurements each"


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def policy(threads: int) -> dict[str, Any]:
    return {"block": [threads, 1, 1], "strategy": "exact", "blocks_per_sm": 0, "grid": [0, 0, 0]}


def subject(name: str) -> dict[str, Any]:
    axis = {"mapping": 0, "items": 1, "grid_stride": True, "block_divides": False}
    contract = {
        "dimensions": 1,
        "axes": [axis | {"min": 0, "max": 0, "multiple": 0}],
        "default": {"block": [0, 0, 0]},
    } | {key: [] for key in ("blocks", "sides", "shared_terms")}
    model = {"name": DEVICE, "compute_major": 9, "compute_minor": 0, "sm_count": 16}
    return {
        "spec": {"name": name, "code_hash": "00000000000000aa", "contract": contract},
        "target": {
            "device": {"model": model, "max_shared_bytes": 232448, "threads_per_sm": 2048},
            "function": {"symbol": name, "registers": 24, "max_threads": 1024},
            "resident_blocks": [min(32, 64 // warps) for warps in range(1, 33)],
        },
    }


def write_export(path: Path, shape: Shape, threads: int = 128, decided: int = 10**9) -> None:
    """Made-up winners, whose ranges overlap their neighbours'."""
    rows = compact(
        [
            [
                [32 * (1 + row % 32), 1, 1],
                "grid-stride" if row >= 32 else "exact",
                row // 32,
                [5000 + row],
                [5307, 5308, 5309] if row < 12 else [],
                [],
            ]
            for row in range(shape.rows)
        ]
    )

    def winner(name: str, size: int) -> str:
        result = {
            "kernel": name,
            "device": DEVICE,
            "size": [size, 1, 1],
            "range": {"min": [size // 2, 1, 1], "max": [2 * size, 1, 1]},
            "policy": policy(threads),
            "default_policy": policy(256),
            "launch": {"block": [threads, 1, 1], "grid": [size // threads, 1, 1]},
            "time_ns": 2000 + size % 997,
            "default_time_ns": 4000,
        }
        return f'{{"decided":{decided},"result":{compact(result)},"rows":{rows}}}'

    with path.open("w") as file:
        file.write('{"format":"gridtune-recording","version":1,"winners":[')
        for kernel in range(shape.kernels):
            name = f"k{kernel}"
            file.write("," * (kernel > 0) + compact(subject(name))[:-1] + ',"results":[')
            for index in range(shape.sizes):
                file.write("," * (index > 0) + winner(name, 4096 * (index + 1)))
            file.write("]}")
        file.write("]}")


def write_cache(path: Path) -> None:
    """A Kernel Tuner cache with 32 samples for each configuration."""
    names = [f"parameter_{number}" for number in range(6)]
    samples = compact([1 + math.sin(number) / 100 for number in range(32)])
    with path.open("w") as file:
        file.write(f'{{"kernel_name":"k","tune_params_keys":{compact(names)},"cache":{{')
        written = number = 0
        while written < CACHE_BYTES:
            values = [number // 10**place % 10 for place in range(len(names))]
            entry = dict(zip(names, values, strict=True)) | {"time": 1 + sum(values) / 10}
            text = f'"{number}":{compact(entry)[:-1]},"times":{samples}}}'
            written += file.write("," * (number > 0) + text)
            number += 1
        file.write("}}")


def cpu_seconds(daemon: Daemon) -> float:
    """Of the commands that have ended, and of the daemon if it runs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    own = daemon.cpu_seconds() if (daemon.home / "socket").exists() else 0
    return usage.ru_utime + usage.ru_stime + own


def timed(daemon: Daemon, *words: str | Path, label: str = "") -> float:
    """Prints the command's times, and returns its wall time in seconds."""
    before = cpu_seconds(daemon)
    wall = milliseconds(lambda: daemon.run(*words)) / 1000
    label = label or " ".join(word for word in words if isinstance(word, str) and word != "-o")
    print(f"  {label:28}{wall:8.2f} s{cpu_seconds(daemon) - before:8.2f} s of CPU")
    return wall


def restarted(daemon: Daemon) -> float:
    daemon.run("stop")
    return timed(daemon, "jobs", label="the daemon's start")


def watched(daemon: Daemon, *words: str | Path) -> list[str]:
    """Asks for the status throughout, and once after. Returns the targets that were missed."""
    waits: list[float] = []
    done = threading.Event()

    def ask() -> None:
        waits.append(milliseconds(lambda: daemon.ask("status")))

    def watch() -> None:
        while not done.wait(0.02):
            ask()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        timed(daemon, *words)
    finally:
        done.set()
        watcher.join()
    ask()
    peak = daemon.peak_mb()
    print(f"    peak {peak:.0f} MB; the slowest of {len(waits)} status: {max(waits):.0f} ms")
    return [f"{words[0]}'s memory"] * (peak >= MAX_EXCHANGE_MB) + [f"status in {words[0]}"] * (
        max(waits) >= MAX_STATUS_MS
    )


def exchange(build: Path, scale: float) -> list[str]:
    missed = []
    many = round(10_000 * scale)
    for shape in (Shape(many, 10), Shape(1, 10 * many, rows=4)):
        print(shape)
        with private_daemon(build) as first, private_daemon(build) as second:
            write_export(first.home / "made.json", shape)
            first.run("import", first.home / "made.json")
            restarted(first)
            second.run("jobs")
            missed += watched(first, "export", "--table", "-o", first.home / "frozen")
            missed += watched(first, "export", "-o", first.home / "all.json.gz")
            missed += watched(second, "import", first.home / "all.json.gz")
            if (first.home / "table").read_bytes() != (second.home / "table").read_bytes():
                raise RuntimeError("the import is not whole")
    return missed


def report(build: Path, scale: float) -> list[str]:
    missed = []
    for shape in (Shape(1, round(10_000 * scale)), Shape(round(1000 * scale), 10)):
        print(shape)
        with private_daemon(build) as daemon:
            write_export(daemon.home / "made.json", shape)
            daemon.run("import", daemon.home / "made.json")
            page = daemon.home / "report.html"
            if timed(daemon, "report", "-o", page) >= MAX_REPORT_SECONDS:
                missed.append("report")
            print(f"    a page of {page.stat().st_size / 1e6:.1f} MB")
    return missed


def listing(build: Path, scale: float) -> list[str]:
    shape = Shape(round(10_000 * scale), 10, rows=1)
    print(shape)
    with private_daemon(build) as daemon:
        write_export(daemon.home / "made.json", shape)
        daemon.run("import", daemon.home / "made.json")
        times = {"start": restarted(daemon), "list": timed(daemon, "list")}
        timed(daemon, "list", "--csv")
        timed(daemon, "list", "--json")
    return [name for name, seconds in times.items() if seconds >= MAX_LIST_SECONDS]


def control(build: Path, scale: float) -> list[str]:
    """Commands on one kernel, at two numbers of winners, to show how they grow."""
    for sizes in (round(2500 * scale), round(10_000 * scale)):
        shape = Shape(1, sizes, rows=4)
        print(shape)
        with private_daemon(build) as daemon:
            made = daemon.home / "made.json"
            for age, threads in enumerate((64, 128)):
                write_export(made, shape, threads, decided=10**9 + age)
                timed(daemon, "import", made)
            for verb in ("show", "history", "rollback", "pin", "unpin"):
                timed(daemon, verb, "k0")
            for form in ("--t4", "--wisdom"):
                timed(daemon, "export", form, "-o", daemon.home / form.strip("-"))
            timed(daemon, "forget", "k0", "--size", "2^20")
            timed(daemon, "forget", "k0")
    return []


def replay(build: Path, _scale: float) -> list[str]:
    print(f"a Kernel Tuner cache of {CACHE_BYTES / 1e6:.0f} MB")
    with private_daemon(build) as daemon:
        write_cache(daemon.home / "cache.json")
        daemon.run("jobs")
        timed(daemon, "replay", daemon.home / "cache.json")
        time.sleep(1)
        kept = daemon.memory_mb("VmRSS")
        print(f"    peak {daemon.peak_mb():.0f} MB; a second later {kept:.0f} MB")
    return ["memory after a replay"] * (kept >= MAX_KEPT_MB)


PARTS: dict[str, Callable[[Path, float], list[str]]] = {
    part.__name__: part for part in (exchange, report, listing, control, replay)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="an optimised build folder")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of winners")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    missed = []
    for name in arguments.parts or PARTS:
        missed += PARTS[name](arguments.build.resolve(), arguments.scale)
    if missed:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
