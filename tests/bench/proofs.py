"""Checks on a GPU that the launches which gridtune proves leave a program's memory as it was.

Usage: proofs.py --build DIR COMMANDS

Each line of COMMANDS is a folder and then a command that runs a CUDA program in it. One launch of
each kernel is captured. Wherever its PTX is proved to allow other launches, this script works some
out from the proved contract, with odd blocks and grids too, and has a worker compare their memory.
"""

import argparse
import json
import math
import os
import random
import shlex
import signal
import socket
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cases import BenchError, Json

PER_THREAD, PER_WARP, PER_BLOCK_ROW = range(3)
WHOLE_WARPS = 2
WARP = 32
LAUNCHES = 12
PROGRAM_SECONDS = 6  # A program is stopped after this, and its captures so far are used.
WORKER_SECONDS = 60
# Launches that are far narrower than the recorded one take too long on a slow kernel.
NARROWEST_SHARE = 40


@dataclass
class Finding:
    program: str
    symbol: str
    # "identical", "rounding differs", "no proof", "not replayed", or FAILED: a launch that is
    # proved gave other memory, crashed or did not end in time.
    outcome: str
    detail: str = ""
    freedoms: list[str] = field(default_factory=list)
    launches: int = 0


Check = Callable[[Path, str, Json], Finding]


class WorkerRefusal(BenchError):
    """The worker has turned one request down, and takes others."""


class Worker:
    def __init__(self, connection: socket.socket, capture: str) -> None:
        self._lines = connection.makefile("rw")
        self._capture = capture

    def ask(self, command: str, **fields: Any) -> Any:
        print(json.dumps({"command": command, "plugin": self._capture, **fields}), file=self._lines)
        self._lines.flush()
        reply = json.loads(self._lines.readline() or '{"error": {"message": "the worker died"}}')
        if "error" in reply:
            goes_on = reply["error"].get("kind") == "failed"
            raise (WorkerRefusal if goes_on else BenchError)(reply["error"]["message"])
        return reply["result"]


@contextmanager
def worker_for(build: Path, capture: str, under: Sequence[str] = ()) -> Iterator[Worker]:
    ours, theirs = socket.socketpair()
    ours.settimeout(WORKER_SECONDS)
    worker = ["sh", "-c", 'exec "$0" 3<&0 </dev/null', str(build / "bin/gridtune-worker")]
    with (
        ours,
        subprocess.Popen(
            [*under, *worker], stdin=theirs.fileno(), start_new_session=True
        ) as process,
    ):
        theirs.close()
        try:
            yield Worker(ours, capture)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def blocks_along(axis: Json, index: int, block: list[int], chance: random.Random) -> int:
    """Returns 0 if the block does not suit the axis."""
    work = {PER_THREAD: block[index], PER_WARP: block[0] // WARP, PER_BLOCK_ROW: block[1]}
    each = work.get(axis["mapping"], 1)
    size = int(axis["min"])
    if each == 0 or (axis["block_divides"] and size % each):
        return 0
    if axis["grid_stride"]:
        size = chance.randint(size // chance.choice([2, 5, NARROWEST_SHARE]) + 1, size + 1)
    elif not axis["block_divides"]:
        size += chance.choice([0, 1, size // 7])
    return math.ceil(int(min(size, axis["max"])) / each)


def launches_under(contract: Json, recorded: Json, most_threads: int) -> list[Json]:
    chance = random.Random(0)
    sides = [1, 2, 3, 4, 5, 8, 16, 24, 32, 33, 48, 64, 96, 100, 128, 250, 256, 512, 1000, 1024]
    found: list[Json] = []
    for _ in range(10_000):
        block = [max(s["min"], min(chance.choice(sides), s["max"])) for s in contract["sides"]]
        grid = [blocks_along(axis, i, block, chance) for i, axis in enumerate(contract["axes"])]
        launch = {**recorded, "grid": grid, "block": block}
        if (
            min(8, math.prod(recorded["block"])) <= math.prod(block) <= most_threads
            and not (contract["flags"] & WHOLE_WARPS and block[0] % WARP)
            and 0 < math.prod(grid) <= (contract["max_blocks"] or math.inf)
            and max(grid[1:]) < 2**16
            and launch not in [recorded, *found]
            and len(found) < LAUNCHES
        ):
            found.append(launch)
    return found


def freedoms_of(contract: Json) -> list[str]:
    units = {PER_THREAD: "thread", PER_WARP: "warp", PER_BLOCK_ROW: "row"}
    return [
        units[axis["mapping"]]
        + (" grid" if axis["grid_stride"] else " block" if axis["block_divides"] else " guard")
        for axis in contract["axes"]
        if axis["mapping"] in units
    ] or ["block on the same grid"]


def check_capture(build: Path, program: str, row: Json) -> Finding:
    finding = Finding(program, row["symbol"], "not replayed")
    try:
        with worker_for(build, row["capture"]) as worker:
            spec = worker.ask("inspect")[0]
            capture = spec["capture"]
            problem = {
                "kernel": spec["name"],
                "problem": {"baseline": row["launch"]},
                "capture_input": {"has_tolerance": True},
            }
            if capture["reason"]:
                return Finding(program, row["symbol"], "no proof", capture["reason"])
            finding.freedoms = freedoms_of(capture["proved"])
            most_threads = worker.ask("open", **problem)["function"]["max_threads"]
            flaw = worker.ask("prepare", **problem)["baseline"]["flaw"]
            launches = launches_under(capture["proved"], row["launch"], most_threads)
            if flaw != "none" or not launches:
                finding.detail = f"the recorded launch: {flaw}" if launches else "no other fits"
                return finding
            finding.outcome, finding.launches = "FAILED", len(launches)
            verdicts = worker.ask("verify", launches=launches, **problem)
    except TimeoutError:
        finding.detail = "it took too long"
    except (BenchError, OSError) as error:
        finding.detail = str(error)
    else:
        wrong = [pair for pair in zip(launches, verdicts, strict=True) if pair[1]["flaw"] != "none"]
        identical = all(verdict["bit_identical"] for verdict in verdicts)
        if wrong:
            finding.detail = f"{len(wrong)} launches, as {json.dumps(wrong[0])}"
        else:
            finding.outcome = "identical" if identical else "rounding differs"
    return finding


def check_program(build: Path, line: str, check: Check) -> list[Finding]:
    folder, *command = shlex.split(line)
    with tempfile.TemporaryDirectory(prefix="gridtune-proofs-") as captures:
        record = [str(build / "bin/gridtune"), "record", "--json", "--kernel", "*", "-o", captures]
        stopped = ["timeout", "-s", "KILL", "--foreground", str(PROGRAM_SECONDS), *command]
        done = subprocess.run(
            [*record, "--limit", "512MiB", "--", *stopped],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            check=False,
        )
        rows = json.loads(done.stdout).get("kernels", [])
        heaviest = {row["symbol"]: row for row in reversed(rows) if row["capture"]}
        return [check(build, Path(folder).name, row) for row in heaviest.values()]


def main(check: Check, description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("commands", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--jobs", type=int, default=4, help="programs at a time")
    arguments = parser.parse_args()
    lines = [line for line in arguments.commands.read_text().splitlines() if line.strip()]
    outcomes: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        build = arguments.build.resolve()
        for found in as_completed(pool.submit(check_program, build, line, check) for line in lines):
            for finding in found.result():
                outcomes[finding.outcome] += 1
                print(json.dumps(asdict(finding)), flush=True)
    print(json.dumps(outcomes))
    return 1 if outcomes["FAILED"] else 0


if __name__ == "__main__":
    raise SystemExit(main(check_capture, __doc__))
