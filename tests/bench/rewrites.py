"""Forces each rewrite on a GPU, whether or not it gains, and compares the memory that it leaves.

Usage: rewrites.py --build DIR COMMANDS

COMMANDS is as for proofs.py. The factors are such that they seldom divide a kernel's grid.
"""

from pathlib import Path

from cases import BenchError, Json
from proofs import Finding, WorkerRefusal, main, worker_for

FORCED: dict[str, Json] = {
    "fold": {},
    "regs": {"resident_blocks": 1},
    "loop": {"loop": 1},
    "pack": {"pack": 3},
    "split": {"split": 2},
    "weave": {"weave": 4},
    "weave y": {"weave": 2, "partners": "blocks-along-y", "loop": 1},
    "neighbours": {"weave": 4, "partners": "neighbours"},
}


def force_rewrites(build: Path, program: str, row: Json) -> Finding:
    finding = Finding(program, row["symbol"], "not replayed")
    launch = row["launch"]
    dimensions = max((i + 1 for i, side in enumerate(launch["grid"]) if side > 1), default=1)
    try:
        with worker_for(build, row["capture"]) as worker:
            kernel = {"kernel": worker.ask("inspect")[0]["name"]}
            problem = {"baseline": launch}
            baseline = worker.ask("prepare", problem=problem, **kernel)["baseline"]
            offer = worker.ask("rewrites", problem=problem, **kernel)
            if baseline["flaw"] != "none" or offer["obstacle"]:
                finding.detail = offer["obstacle"] or f"the recorded launch: {baseline['flaw']}"
                return finding
            wrong = []
            for name, fields in FORCED.items():
                rewrite = {"block": launch["block"], "dimensions": dimensions, **fields}
                rewrite["folded"] = offer["sizes"] if name in ("fold", "neighbours") else []
                finding.outcome, finding.detail = "FAILED", name
                try:
                    verdict = worker.ask(
                        "verify",
                        problem=problem | {"rewrite": rewrite},
                        launches=[launch],
                        **kernel,
                    )[0]
                except WorkerRefusal:  # It is not offered, or does not fit this launch.
                    continue
                if verdict["flaw"] != "rejected":
                    finding.freedoms.append(name)
                    wrong += [name] if verdict["flaw"] != "none" else []
    except (BenchError, OSError) as error:
        finding.detail += f": {error!r}"
        return finding
    finding.launches, finding.detail = len(finding.freedoms), ", ".join(wrong)
    finding.outcome = "identical" if not wrong else "may fuse" if offer["may_fuse"] else "FAILED"
    return finding


if __name__ == "__main__":
    raise SystemExit(main(force_rewrites, __doc__))
