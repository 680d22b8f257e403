"""Forces each rewrite on a GPU, whether or not it gains, and compares the memory that it leaves.

Usage: rewrites.py --build DIR COMMANDS

COMMANDS is as for proofs.py. Each kernel runs under compute-sanitizer's memcheck, on the recorded
grid and on a smaller one that no rewrite's factor divides.
"""

import math
from pathlib import Path

from cases import BenchError, Json
from proofs import Finding, Worker, WorkerRefusal, main, worker_for

FORCED: dict[str, Json] = {
    "fold": {},
    "regs": {"resident_blocks": 1},
    "loop": {"loop": 1},
    "pack": {"pack": 3},
    "split": {"split": 2},
    "weave": {"weave": 4},
    "weave y": {"weave": 2, "partners": "blocks-along-y", "loop": 1},
    "alternate": {"alternates": True},
    "neighbours": {"weave": 4, "partners": "neighbours"},
    "packed neighbours": {"pack": 2, "weave": 8, "partners": "neighbours"},
}
# A stray access ends the worker's context. The sanitizer and CUPTI cannot share a process.
SANITIZER = [
    *("env", "GRIDTUNE_TIMER=events", "compute-sanitizer", "--report-api-errors", "no"),
    *("--target-processes", "all", "--log-file", "/dev/null"),
]


def odd_launch(launch: Json) -> Json:
    """Fewer blocks than the program's own stay within its arrays."""

    def odd(side: int) -> int:
        return next(n for n in range(max(side - 1, 1), 0, -1) if math.gcd(n, 6) == 1)

    return launch | {"grid": [odd(side) for side in launch["grid"]]}


def force_on(worker: Worker, kernel: str, problem: Json, finding: Finding) -> list[str]:
    """Returns the rewrites that left other memory. If the worker dies, `finding` names the last."""
    launch = problem["baseline"]
    baseline = worker.ask("prepare", kernel=kernel, problem=problem)["baseline"]
    offer = worker.ask("rewrites", kernel=kernel, problem=problem)
    if baseline["flaw"] != "none" or offer["obstacle"]:
        finding.detail = offer["obstacle"] or f"its own code: {baseline['flaw']}"
        return []
    dimensions = max((i + 1 for i, side in enumerate(launch["grid"]) if side > 1), default=1)
    wrong = []
    outcome = finding.outcome
    for name, fields in FORCED.items():
        rewrite = {"block": launch["block"], "dimensions": dimensions, **fields}
        rewrite["folded"] = offer["sizes"] if name in ("fold", "neighbours") else []
        finding.outcome, finding.detail = "FAILED", name
        try:
            forced = problem | {"rewrite": rewrite}
            verdict = worker.ask("verify", kernel=kernel, problem=forced, launches=[launch])[0]
        except WorkerRefusal:  # It is not offered, or does not fit this launch.
            continue
        if verdict["flaw"] != "rejected":
            finding.launches += 1
            finding.freedoms += [name] if name not in finding.freedoms else []
            wrong += [name] if verdict["flaw"] != "none" else []
    finding.outcome, finding.detail = outcome, ""
    return wrong


def force_rewrites(build: Path, program: str, row: Json) -> Finding:
    finding = Finding(program, row["symbol"], "not rewritten")
    recorded = {"baseline": row["launch"]}
    odd = {"baseline": odd_launch(row["launch"]), "is_own_reference": True}
    try:
        with worker_for(build, row["capture"], SANITIZER) as worker:
            kernel = worker.ask("inspect")[0]["name"]
            wrong = force_on(worker, kernel, recorded, finding)
            if finding.launches and odd["baseline"] != row["launch"]:
                wrong += force_on(worker, kernel, odd, finding)
    except TimeoutError:
        finding.outcome = "timed out"
        return finding
    except (BenchError, OSError) as error:
        finding.detail += f": {error!r}"
        return finding
    if finding.launches:
        finding.outcome, finding.detail = "FAILED" if wrong else "identical", ", ".join(wrong)
    return finding


if __name__ == "__main__":
    raise SystemExit(main(force_rewrites, __doc__))
