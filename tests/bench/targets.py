"""What gridtune aims for, and the arithmetic that says whether it got there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from cases import Case, Json, Verdict

# Kernels near 1 us vary by about this much under every timer.
NOISE_NS = 150
# The referee's own samples of one launch can differ by less than this.
REAL_GAIN = 0.01


@dataclass(frozen=True)
class Row:
    """A line of the report. One that only informs has no target, and `met` is None."""

    what: str
    target: str = ""
    measured: str = "not measured"
    met: bool | None = None

    def result(self, measured: str, met: bool) -> "Row":
        return Row(self.what, self.target, measured, met)


TUNED_MEAN = Row("Regret at tuned sizes, mean", "at most 1%")
TUNED_WORST = Row("Regret at tuned sizes, worst", "none above both 5% and 0.15 µs")
SPEED_UP = Row("Reported speed-up against the referee's", "within 10%")
BRUTE_FORCE = Row("Wall time against Kernel Tuner's brute force", "100x less")
GENETIC = Row("Wall time against Kernel Tuner's genetic algorithm", "20x less")
RANDOM_MEAN = Row("Regret at random sizes, mean", "at most 2.5%")
RANDOM_LOSS = Row("Random sizes against the default", "none slower by both 3% and 0.15 µs")
STABLE = Row("Repeated sweeps", "no change of policy without a real gain")
SLOW_COST = Row("Long kernel, cost of a sweep", "under 100 launches of 10 ms or more")
SLOW_REGRET = Row("Long kernel, regret", "at most 5%")


def mean_regret(verdicts: Sequence[Verdict], pick: str) -> float:
    return geometric_mean(verdict.ratio(pick) for verdict in verdicts) - 1


def mean_regret_row(row: Row, verdicts: Sequence[Verdict], limit: float) -> Row:
    mean = mean_regret(verdicts, "gridtune")
    return row.result(f"{mean:.2%} over {len(verdicts)} cases", mean <= limit)


def regret_summary(what: str, verdicts: Sequence[Verdict], pick: str) -> Row:
    judged = [verdict for verdict in verdicts if pick in verdict.picks]
    if not judged:
        return Row(what)
    worst = max(judged, key=lambda verdict: verdict.ratio(pick))
    return Row(
        what,
        measured=f"mean {mean_regret(judged, pick):.1%} over {len(judged)} cases; "
        f"worst {worst.ratio(pick) - 1:.1%} ({worst.case})",
    )


def worst_loss_row(
    row: Row, verdicts: Sequence[Verdict], limit: float, against: str | None = None
) -> Row:
    """gridtune's pick against another, or against the best, in the case nearest to failing."""

    def baseline(verdict: Verdict) -> float:
        return (verdict.picks[against] if against else verdict.best).time_ns

    def loss(verdict: Verdict) -> float:
        return verdict.picks["gridtune"].time_ns - baseline(verdict)

    def share_of_allowance(verdict: Verdict) -> float:
        return loss(verdict) / max(limit * baseline(verdict), NOISE_NS)

    worst = max(verdicts, key=share_of_allowance)
    failures = sum(share_of_allowance(verdict) > 1 for verdict in verdicts)
    return row.result(
        f"{failures} of {len(verdicts)} over; worst {loss(worst) / baseline(worst):+.1%}, "
        f"{loss(worst) / 1e3:+.2f} µs ({worst.case})",
        failures == 0,
    )


def speed_up_row(verdicts: Sequence[Verdict], results: Mapping[Case, Json]) -> Row:
    errors = {}
    for verdict in verdicts:
        result = results.get(verdict.case)
        if result is None or result["default_time_ns"] is None:
            return SPEED_UP.result(f"tune reported none for {verdict.case}", False)
        reported = result["default_time_ns"] / result["time_ns"]
        refereed = verdict.picks["default"].time_ns / verdict.picks["gridtune"].time_ns
        errors[verdict.case] = reported / refereed - 1
    worst = max(errors, key=lambda case: abs(errors[case]))
    failures = sum(abs(error) > 0.10 for error in errors.values())
    return SPEED_UP.result(
        f"{failures} of {len(errors)} outside; worst {errors[worst]:+.1%} ({worst})", failures == 0
    )


def wall_time_row(row: Row, factor: float, seconds: float, searches: Sequence[Json]) -> Row:
    total = sum(search["seconds"] for search in searches)
    compiling = sum(search["compile_seconds"] for search in searches)
    return row.result(
        f"{total / seconds:.1f}x: {seconds:.2f} s against {total:.1f} s, of which "
        f"{compiling / total:.0%} is compiling ({(total - compiling) / seconds:.1f}x without that)",
        total >= factor * seconds,
    )


def is_real_gain(before_ns: float, after_ns: float) -> bool:
    return after_ns < before_ns * (1 - REAL_GAIN)


def slow_cost_row(seconds: float, verdict: Verdict) -> Row:
    launch_ms = verdict.picks["default"].time_ns / 1e6
    launches = seconds * 1e3 / launch_ms
    return SLOW_COST.result(
        f"{launches:.0f} launches: {seconds:.2f} s at {launch_ms:.1f} ms each",
        launches < 100 and launch_ms >= 10,
    )
