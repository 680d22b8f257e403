"""Times programs with and without `gridtune run`, in turn, and compares what they print.

Usage: whole_programs.py --build DIR [--rounds N] [--longest SECONDS] COMMANDS

Each line of COMMANDS is a folder and then a command that runs a CUDA program in it, already built.
Each program runs alone, is tuned by `gridtune record --tune`, and then runs both ways. The times of
its kernels come from kernel_timer.c, which shares no code with gridtune.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import Json

TIMEOUT_S = 60


@dataclass(frozen=True)
class Run:
    status: int
    lines: list[str]
    seconds: float
    kernel_seconds: float


@dataclass(frozen=True)
class Outcome:
    program: str
    seconds: float  # alone
    tuning_seconds: float  # all of `record --tune`, less the program's own time
    answered: float  # the share of GPU time that is tuned, already best, or has a reason
    predicted: float
    measured: float  # of the kernels' times
    wall: float  # the same for the whole program
    differences: list[str]
    launches_alone: float  # what is predicted without the rewrites
    rewrites: list[str]  # the kinds that were stored


class Program:
    def __init__(self, build: Path, folder: Path, words: list[str], home: Path) -> None:
        self._gridtune = str(build / "bin" / "gridtune")
        self._folder = folder
        self._words = words
        self._times = home / "kernel-times"
        self._timer = {
            "CUDA_INJECTION64_PATH": str(build / "tests/plugins/kernel_timer.so"),
            "KERNEL_TIMER": str(self._times),
        }
        self._environment = {**os.environ, "GRIDTUNE_HOME": str(home / "gridtune")}

    def _start(
        self, words: list[str], more: dict[str, str], timeout: float = TIMEOUT_S
    ) -> tuple[int, str, float]:
        start = time.monotonic()
        done = subprocess.run(
            words,
            cwd=self._folder,
            env=self._environment | more,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        return done.returncode, done.stdout, time.monotonic() - start

    def run(self, *, served: bool, timeout: float = TIMEOUT_S) -> Run:
        self._times.write_text("")
        prefix = [self._gridtune, "run", "--"] if served else []
        status, output, seconds = self._start(prefix + self._words, self._timer, timeout)
        kernel_ns = sum(map(int, self._times.read_text().split()))
        return Run(status, output.splitlines(), seconds, kernel_ns / 1e9)

    def tune(self, flags: list[str]) -> tuple[Json, float]:
        words = [self._gridtune, "record", "--tune", "--json", *flags, "--", *self._words]
        _, output, seconds = self._start(words, {})
        return json.loads(output), seconds

    def stop_daemon(self) -> None:
        self._start([self._gridtune, "stop"], {})


def differences(alone: list[Run], served: list[Run]) -> list[str]:
    """The status, and the lines that are the same in all runs alone, that a served run changes."""
    found = [f"exit status {run.status}" for run in served if run.status != alone[0].status]
    repeatable = [
        (number, versions[0])
        for number, versions in enumerate(zip(*(run.lines for run in alone), strict=False))
        if len(set(versions)) == 1
    ]
    for run in served:
        for number, line in repeatable:
            if run.lines[number : number + 1] != [line]:
                found.append(f"{line!r} became {run.lines[number : number + 1]}")
    return found


def answered_share(rows: list[Json]) -> float:
    stored = {row["advice"]["stored_as"] for row in rows if row["advice"]} - {""}
    return float(
        sum(
            row["share"]
            for row in rows
            if row["reason"] or (row["name"] in stored and not row["obstacle"])
        )
    )


def kinds_of(rewrite: Json) -> list[str]:
    is_woven, has_neighbours = rewrite["weave"] > 1, rewrite["partners"] == "neighbours"
    kinds = {
        "loop": rewrite["loop"],
        "pack": rewrite["pack"] > 1,
        "split": rewrite["split"] > 1,
        "weave of blocks": is_woven and not has_neighbours,
        "weave of neighbours": is_woven and has_neighbours,
        "alternate": rewrite["alternates"],
        "fold": rewrite["folded"],
        "regs": rewrite["resident_blocks"],
    }
    return [kind for kind, is_used in kinds.items() if is_used]


def rewritten_among(rows: list[Json]) -> dict[str, Json]:
    """By the kernel's name, that of its heaviest launch which has one."""
    return {
        row["name"]: row["advice"]["rewritten"]
        for row in reversed(rows)
        if row["advice"] and row["advice"]["rewritten"]
    }


def time_without_rewrites(rows: list[Json]) -> float:
    """A row with no advice of its own gets the winner of its kernel."""
    of_kernel = rewritten_among(rows)
    total = 0.0
    for row in rows:
        used = row["advice"]["rewritten"] if row["advice"] else of_kernel.get(row["name"])
        tuned_ns = row["time_ns"] - row["saving_ns"]
        total += min(row["time_ns"], tuned_ns * used["speed_up"]) if used else tuned_ns
    return total


def rewrites_table(reports: list[Json]) -> str:
    """A kernel counts for each kind that its rewrite combines."""
    gains: dict[str, list[float]] = {}
    for report in reports:
        for each in rewritten_among(report["kernels"]).values():
            for kind in kinds_of(each["rewrite"]) or ["a constant blockDim"]:
                gains.setdefault(kind, []).append(each["speed_up"])
    return "| Rewrite | Kernels | Over their best launch | At most |\n|---|---|---|---|" + "".join(
        f"\n| {kind} | {len(all_)} | {statistics.geometric_mean(all_):.2f}x | {max(all_):.2f}x |"
        for kind, all_ in sorted(gains.items(), key=lambda item: -len(item[1]))
    )


def measure(
    name: str, program: Program, rounds: int, longest: float, flags: list[str]
) -> tuple[Outcome, Json]:
    alone = [program.run(served=False, timeout=longest)]
    if alone[0].status != 0 or alone[0].kernel_seconds == 0:
        raise ValueError("it fails, or runs no kernel, even alone")
    report, tuning_seconds = program.tune(flags)
    program.stop_daemon()
    rows = report["kernels"]
    total_ns = sum(row["time_ns"] for row in rows)
    saving_ns = sum(row["saving_ns"] for row in rows)
    served: list[Run] = []
    for _ in range(rounds):
        served.append(program.run(served=True))
        alone.append(program.run(served=False))

    def speed_up(field: str) -> float:
        before, after = (min(getattr(run, field) for run in runs) for runs in (alone[1:], served))
        return float(before / after)

    seconds = min(run.seconds for run in alone)
    outcome = Outcome(
        name,
        seconds,
        tuning_seconds - seconds,
        answered_share(rows),
        total_ns / (total_ns - saving_ns),
        speed_up("kernel_seconds"),
        speed_up("seconds"),
        differences(alone, served),
        total_ns / time_without_rewrites(rows),
        sorted(
            {kind for each in rewritten_among(rows).values() for kind in kinds_of(each["rewrite"])}
        ),
    )
    return outcome, report


def row_text(each: Outcome) -> str:
    return (
        f"| {each.program} | {each.seconds:.1f} s | {each.tuning_seconds:.1f} s "
        f"| {each.answered:.0%} | {each.launches_alone:.2f}x | {each.predicted:.2f}x "
        f"| {each.measured:.2f}x | {each.wall:.2f}x | {', '.join(each.rewrites)} "
        f"| {'; '.join(each.differences[:2])} |"
    )


def summary(outcomes: list[Outcome]) -> str:
    tuning = [each.tuning_seconds for each in outcomes]
    mispredicted = [each for each in outcomes if abs(each.predicted / each.measured - 1) > 0.1]
    return (
        f"{len(outcomes)} programs: "
        f"{statistics.geometric_mean(each.measured for each in outcomes):.3f}x in GPU time, "
        f"{sum(each.measured >= 1.05 for each in outcomes)} gain 5% or more, "
        f"{sum(each.measured < 0.99 for each in outcomes)} over 1% slower, "
        f"{len(mispredicted)} predicted over 10% amiss, "
        f"{sum(bool(each.differences) for each in outcomes)} with other output. "
        f"Tuning added {statistics.median(tuning):.1f} s in the median and {max(tuning):.1f} s at "
        f"most, and answered for {statistics.mean(each.answered for each in outcomes):.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--longest", type=float, default=7, help="skip slower programs; seconds")
    parser.add_argument("--output", type=Path, help="a file for each outcome and report, as JSON")
    parser.add_argument("--no-rewrites", action="store_true", help="tune only launches")
    parser.add_argument("commands", type=Path)
    arguments = parser.parse_args()
    flags = ["--no-rewrites"] if arguments.no_rewrites else []
    outcomes, reports = [], []
    print(
        "| Program | Alone | Tuning | Answered | Predicted for launches | Predicted | GPU time "
        "| Wall | Rewrites | Differences |"
    )
    print("|---" * 10 + "|")
    for line in arguments.commands.read_text().splitlines():
        folder, *words = shlex.split(line)
        with tempfile.TemporaryDirectory() as home:
            where = arguments.commands.parent / folder
            program = Program(arguments.build.resolve(), where, words, Path(home))
            try:
                outcome, report = measure(
                    folder, program, arguments.rounds, arguments.longest, flags
                )
            except (OSError, subprocess.TimeoutExpired, ArithmeticError, ValueError) as error:
                print(f"| {folder} | failed: {error!r} |", flush=True)
                program.stop_daemon()
                continue
        outcomes.append(outcome)
        reports.append(report)
        print(row_text(outcome), flush=True)
        if arguments.output:
            with arguments.output.open("a") as file:
                print(json.dumps({"outcome": asdict(outcome), "report": report}), file=file)
    print(f"\n{summary(outcomes)}\n\n{rewrites_table(reports)}")


if __name__ == "__main__":
    main()
