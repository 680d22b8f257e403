"""The benchmark's experiments. Each stands alone, and adds to its findings as it goes."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any

import targets
from cases import POWERS, SLOW_CASE, BenchError, Case, Json, Launch, random_cases, tuned_cases
from programs import Programs, Sweep
from targets import Row


@dataclass(frozen=True)
class Settings:
    kernels: Sequence[str]
    compared_kernels: Sequence[str]
    random_sizes: int
    repeats: int
    seed: int


@dataclass
class Findings:
    rows: list[Row] = field(default_factory=list)
    detail: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    seconds: float = 0


def picks_of(answers: Mapping[Case, Json]) -> dict[Case, dict[str, Launch]]:
    return {case: {"gridtune": Launch.from_json(answer)} for case, answer in answers.items()}


def require_complete(sweep: Sweep, cases: Sequence[Case] = ()) -> None:
    """A sweep that skipped work must not be credited with its speed."""
    missing = [str(case) for case in cases if case not in sweep.by_case()]
    if sweep.complaint or missing:
        raise BenchError(f"gridtune tune was incomplete: {sweep.complaint} {', '.join(missing)}")


def tuned_sizes(programs: Programs, settings: Settings, found: Findings) -> None:
    cases = tuned_cases(settings.kernels)
    with programs.gridtune() as gridtune:
        sweep = found.detail["sweep"] = gridtune.tune(settings.kernels, cases)
        answers = gridtune.query(cases)
    verdicts = found.detail["verdicts"] = programs.judge(picks_of(answers), "thorough")
    found.rows += [
        targets.mean_regret_row(targets.TUNED_MEAN, verdicts, 0.01),
        targets.worst_loss_row(targets.TUNED_WORST, verdicts, 0.05),
        targets.speed_up_row(verdicts, sweep.by_case()),
        targets.regret_summary("Regret of the occupancy API", verdicts, "occupancy"),
        targets.regret_summary("Regret of 256 threads, exact", verdicts, "default"),
    ]
    require_complete(sweep, cases)
    what = f"One `tune` of {len(cases)} cases, with daemon and worker start"
    found.rows.append(Row(what, measured=f"{sweep.seconds:.2f} s"))


def costs(programs: Programs, settings: Settings, found: Findings) -> None:
    largest = tuned_cases(settings.kernels, POWERS[-1:])
    with programs.gridtune() as gridtune:
        start = time.perf_counter()
        gridtune.call("plugin", "list")
        found.rows.append(Row("Daemon start", measured=f"{time.perf_counter() - start:.3f} s"))
        measured = f"{median(programs.worker_start() for _ in range(3)):.3f} s"
        found.rows.append(Row("Worker start, up to a CUDA context", measured=measured))
        gridtune.stop()
        sweep = found.detail["sweep"] = gridtune.tune(settings.kernels, largest)
    require_complete(sweep, largest)
    what = f"The largest size alone, {len(largest)} kernels, with daemon and worker start"
    found.rows.append(Row(what, measured=f"{sweep.seconds:.2f} s"))
    subset(programs, settings, found)


def random_sizes(programs: Programs, settings: Settings, found: Findings) -> None:
    with programs.gridtune() as gridtune:
        sweep = found.detail["sweep"] = gridtune.tune(settings.kernels)
        cases = [
            case
            for kernel in settings.kernels
            for case in random_cases(kernel, settings.random_sizes, settings.seed, sweep.by_case())
        ]
        answers = gridtune.query(cases)
    found.detail["origins"] = {str(case): answer["origin"] for case, answer in answers.items()}
    verdicts = found.detail["verdicts"] = programs.judge(picks_of(answers), "brief")
    defaults = sum(answer["origin"] == "default" for answer in answers.values())
    found.rows += [
        targets.mean_regret_row(targets.RANDOM_MEAN, verdicts, 0.025),
        targets.worst_loss_row(targets.RANDOM_LOSS, verdicts, 0.03, against="default"),
        Row("Random sizes with the origin `default`", measured=f"{defaults} of {len(cases)}"),
    ]
    require_complete(sweep)
    measured = f"{sweep.seconds:.2f} s for {len(sweep.results)} cases"
    found.rows.append(Row("One `tune` of the declared ranges", measured=measured))


def policy_of(result: Json) -> tuple[Any, ...]:
    return result["block"], result["strategy"], result["blocks_per_sm"]


def repeated_sweeps(programs: Programs, settings: Settings, found: Findings) -> None:
    cases = tuned_cases(settings.kernels)
    with programs.gridtune() as gridtune:
        sweeps = [gridtune.tune(settings.kernels, cases) for _ in range(1 + settings.repeats)]
    found.detail["sweep_seconds"] = [sweep.seconds for sweep in sweeps]
    for sweep in sweeps:
        require_complete(sweep, cases)

    changes: list[tuple[Case, int]] = []
    picks: dict[Case, dict[str, Launch]] = {}
    for index, (old, new) in enumerate(pairwise(sweep.by_case() for sweep in sweeps)):
        for case in cases:
            if policy_of(old[case]) != policy_of(new[case]):
                changes.append((case, index))
                launches = picks.setdefault(case, {})
                launches[f"sweep {index}"] = Launch.from_json(old[case])
                launches[f"sweep {index + 1}"] = Launch.from_json(new[case])
    verdicts = found.detail["verdicts"] = programs.judge(picks, "none")
    times = {(v.case, name): pick.time_ns for v in verdicts for name, pick in v.picks.items()}
    needless = found.detail["needless_changes"] = [
        f"{case}, in sweep {index + 1}"
        for case, index in changes
        if not targets.is_real_gain(
            times[case, f"sweep {index}"], times[case, f"sweep {index + 1}"]
        )
    ]
    measured = (
        f"{len(changes)} changes in {settings.repeats} sweeps of {len(cases)} cases; "
        f"{len(needless)} gained under {targets.REAL_GAIN:.0%}"
    )
    found.rows.append(targets.STABLE.result(measured, not needless))


def slow_kernel(programs: Programs, _: Settings, found: Findings) -> None:
    plugin = programs.build / "tests" / "bin" / f"{SLOW_CASE.kernel}.so"
    with programs.gridtune(str(plugin)) as gridtune:
        sweep = found.detail["sweep"] = gridtune.tune([SLOW_CASE.kernel], [SLOW_CASE])
        answers = gridtune.query([SLOW_CASE])
    require_complete(sweep, [SLOW_CASE])
    verdicts = found.detail["verdicts"] = programs.judge(picks_of(answers), "brief")
    regret = verdicts[0].ratio("gridtune") - 1
    found.rows += [
        targets.slow_cost_row(sweep.seconds, verdicts[0]),
        targets.SLOW_REGRET.result(f"{regret:.2%}", regret <= 0.05),
    ]


def subset(
    programs: Programs, settings: Settings, found: Findings
) -> dict[Case, dict[str, Launch]]:
    """gridtune's side of the comparison with Kernel Tuner."""
    cases = tuned_cases(settings.compared_kernels)
    with programs.gridtune() as gridtune:
        sweep = found.detail["compared_sweep"] = gridtune.tune(settings.compared_kernels, cases)
        answers = gridtune.query(cases)
    require_complete(sweep, cases)
    what = f"One `tune` of {' and '.join(settings.compared_kernels)}, with daemon and worker start"
    found.rows.append(Row(what, measured=f"{sweep.seconds:.3f} s"))
    return picks_of(answers)


def kernel_tuner(programs: Programs, settings: Settings, found: Findings) -> None:
    picks = subset(programs, settings, found)
    seconds = found.detail["compared_sweep"].seconds
    strategies = (
        ("genetic_algorithm", targets.GENETIC, 20),
        ("brute_force", targets.BRUTE_FORCE, 100),
    )
    for strategy, row, factor in strategies:
        searches = found.detail[strategy] = programs.kernel_tuner(
            list(picks), strategy, settings.seed
        )
        found.rows.append(targets.wall_time_row(row, factor, seconds, searches))
        for launches, search in zip(picks.values(), searches, strict=True):
            launches[strategy] = Launch.from_json(search)
    verdicts = found.detail["verdicts"] = programs.judge(picks, "thorough")
    found.rows += [
        targets.regret_summary("Regret of Kernel Tuner's brute force", verdicts, "brute_force"),
        targets.regret_summary("Regret of its genetic algorithm", verdicts, "genetic_algorithm"),
        targets.regret_summary("Regret of gridtune on those cases", verdicts, "gridtune"),
    ]


@dataclass(frozen=True)
class Section:
    run: Callable[[Programs, Settings, Findings], None]
    targets: tuple[Row, ...] = ()


# The slowest comes last, so that a run that is cut short has the others.
SECTIONS = {
    "tuned": Section(tuned_sizes, (targets.TUNED_MEAN, targets.TUNED_WORST, targets.SPEED_UP)),
    "costs": Section(costs),
    "random": Section(random_sizes, (targets.RANDOM_MEAN, targets.RANDOM_LOSS)),
    "slow": Section(slow_kernel, (targets.SLOW_COST, targets.SLOW_REGRET)),
    "repeat": Section(repeated_sweeps, (targets.STABLE,)),
    "kernel-tuner": Section(kernel_tuner, (targets.BRUTE_FORCE, targets.GENETIC)),
}
