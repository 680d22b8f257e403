"""The driver's arithmetic and its sections, with scripted programs in place of the GPU."""

import io
import json
import math
import tempfile
import unittest
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import targets
from cases import (
    AXES,
    POWERS,
    BenchError,
    Case,
    Json,
    Launch,
    Timed,
    Verdict,
    random_cases,
    tuned_cases,
)
from kernel_tuner_search import KERNELS, kernel_source
from programs import Gridtune, Programs, Sweep
from run import run_sections
from sections import SECTIONS, Findings, Settings, repeated_sweeps

CASE = Case("dot", (2**14, 1, 1))
SETTINGS = Settings(["dot", "transpose"], ["dot"], random_sizes=3, repeats=2, seed=1)
TIME_BY_THREADS = {128: 10_000.0, 160: 9_990.0, 256: 20_000.0, 512: 9_000.0}


def launch(threads: int) -> Launch:
    return Launch((1, 1, 1), (threads, 1, 1))


def verdict(best: float, pick: float, default: float = 1e6) -> Verdict:
    picks = {"gridtune": Timed(launch(128), pick), "default": Timed(launch(256), default)}
    return Verdict(CASE, 3, Timed(launch(512), best), picks)


class ScriptedGridtune(Gridtune):
    """Its sweeps pick each of `winners` in turn, and then keep the last."""

    def __init__(self, winners: Sequence[int]) -> None:
        self._upcoming = iter(winners)
        self._threads = 256

    def _answer(self) -> Json:
        return {
            "grid": [1, 1, 1],
            "block": [self._threads, 1, 1],
            "strategy": "exact",
            "blocks_per_sm": 0,
            "origin": "tuned",
        }

    def call(self, *arguments: str) -> str:
        return ""

    def stop(self) -> None:
        pass

    def tune(self, kernels: Sequence[str], cases: Sequence[Case] = ()) -> Sweep:
        self._threads = next(self._upcoming, self._threads)
        times = {"time_ns": TIME_BY_THREADS[self._threads], "default_time_ns": TIME_BY_THREADS[256]}
        results = [
            {"kernel": case.kernel, "size": case.size, **self._answer(), **times}
            for case in cases or tuned_cases(kernels)
        ]
        return Sweep(0.5, results)

    def query(self, cases: Sequence[Case]) -> dict[Case, Json]:
        return {case: self._answer() for case in cases}


class ScriptedPrograms(Programs):
    def __init__(self, *winners: int) -> None:
        super().__init__(Path("build"))
        self._winners = winners

    @contextmanager
    def gridtune(self, plugin: str = "--bundled") -> Iterator[Gridtune]:
        yield ScriptedGridtune(self._winners)

    def worker_start(self) -> float:
        return 0.3

    def device_name(self) -> str:
        return "a script"

    def judge(self, picks: Mapping[Case, Mapping[str, Launch]], screening: str) -> list[Verdict]:
        def timed(pick: Launch) -> Timed:
            return Timed(pick, TIME_BY_THREADS[pick.block[0]])

        return [
            Verdict(
                case,
                4,
                timed(launch(512)),
                {name: timed(pick) for name, pick in {"default": launch(256), **given}.items()},
            )
            for case, given in picks.items()
        ]

    def kernel_tuner(self, cases: Sequence[Case], strategy: str, seed: int) -> list[Json]:
        if strategy == "brute_force":
            raise BenchError("out of patience")
        return [{"grid": [1], "block": [128], "seconds": 2, "compile_seconds": 1.5} for _ in cases]


class Cases(unittest.TestCase):
    def test_every_kernel_gets_the_same_numbers_of_elements(self) -> None:
        for kernel, axes in AXES.items():
            cases = tuned_cases([kernel])
            self.assertEqual([math.prod(case.size) for case in cases], [2**p for p in POWERS])
            self.assertEqual({case.size_text.count("x") for case in cases}, {axes - 1})

    def test_random_sizes_follow_the_seed_and_avoid_tuned_ones(self) -> None:
        first = random_cases("transpose", 20, 1, [])
        self.assertEqual(first, random_cases("transpose", 20, 1, []))
        self.assertFalse(set(first) & set(random_cases("transpose", 20, 1, first)))
        self.assertTrue(all(128 <= n <= 4096 for case in first for n in case.size[:2]))

    def test_kernel_tuner_gets_the_kernel_without_host_code(self) -> None:
        for kernel in KERNELS:
            self.assertIn(f"__global__ void {kernel}(", kernel_source(kernel))
            self.assertNotRegex(kernel_source(kernel), r"_contract|<gridtune/")


class Targets(unittest.TestCase):
    def test_the_mean_is_geometric(self) -> None:
        verdicts = [verdict(100, 100), verdict(100, 400)]
        self.assertAlmostEqual(targets.mean_regret(verdicts, "gridtune"), 1.0)

    def test_a_case_fails_only_past_both_allowances(self) -> None:
        for best, pick, met in [
            (1e3, 1140, True),
            (1e3, 1160, False),
            (1e5, 104e3, True),
            (1e5, 106e3, False),
        ]:
            row = targets.worst_loss_row(targets.TUNED_WORST, [verdict(best, pick)], 0.05)
            self.assertEqual(row.met, met, row)

    def test_a_loss_can_be_measured_against_the_default(self) -> None:
        verdicts = [verdict(5e3, 10e3, default=10e3)]
        self.assertTrue(targets.worst_loss_row(targets.RANDOM_LOSS, verdicts, 0.03, "default").met)

    def test_a_speed_up_may_be_neither_oversold_nor_undersold_nor_absent(self) -> None:
        verdicts = [verdict(100, 100, default=200)]
        for reported, met in [(2.1, True), (2.3, False), (1.7, False), (None, False)]:
            results = {CASE: {"time_ns": 1, "default_time_ns": reported}}
            self.assertEqual(targets.speed_up_row(verdicts, results).met, met)

    def test_a_long_kernel_is_counted_in_default_launches(self) -> None:
        self.assertTrue(targets.slow_cost_row(1.9, verdict(1e7, 1e7, default=2e7)).met)
        self.assertFalse(targets.slow_cost_row(2.1, verdict(1e7, 1e7, default=2e7)).met)
        self.assertFalse(targets.slow_cost_row(0.1, verdict(1e6, 1e6, default=5e6)).met)


class Sections(unittest.TestCase):
    def test_a_policy_may_change_only_for_a_real_gain(self) -> None:
        for winners, met in [((128,), True), ((128, 512), True), ((128, 128, 160), False)]:
            found = Findings()
            repeated_sweeps(ScriptedPrograms(*winners), SETTINGS, found)
            self.assertEqual(found.rows[0].met, met, winners)

    def test_a_failure_loses_only_what_was_still_to_come_in_its_section(self) -> None:
        silence = io.StringIO()
        with (
            tempfile.TemporaryDirectory() as out,
            redirect_stdout(silence),
            redirect_stderr(silence),
        ):
            run_sections(list(reversed(SECTIONS)), ScriptedPrograms(128), SETTINGS, Path(out))
            document = json.loads(Path(out, "bench.json").read_text())
            self.assertIn("out of patience", Path(out, "bench.md").read_text(encoding="utf-8"))
        rows = {row["what"]: row for row in document["rows"]}
        failed = [name for name, section in document["sections"].items() if section["error"]]
        self.assertEqual(failed, ["kernel-tuner"])
        self.assertIsNone(rows[targets.BRUTE_FORCE.what]["met"])
        self.assertIn("24.0x", rows[targets.GENETIC.what]["measured"])
        self.assertIn("75% is compiling", rows[targets.GENETIC.what]["measured"])
        self.assertEqual(rows[targets.TUNED_MEAN.what]["measured"], "11.11% over 12 cases")
        self.assertEqual(len(document["sections"]["random"]["detail"]["verdicts"]), 6)
