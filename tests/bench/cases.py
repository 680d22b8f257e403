"""The kernels and sizes of the benchmark, and the values that describe a pick."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

Triple = tuple[int, int, int]
Json = dict[str, Any]

AXES = {
    "vector_add": 1,
    "saxpy": 1,
    "gelu": 1,
    "dot": 1,
    "histogram": 1,
    "transpose": 2,
    "stencil3d": 3,
    "spmv_csr": 1,
    "softmax_rows": 2,
}
POWERS = (14, 16, 18, 20, 22, 24)


class BenchError(Exception):
    """A program that the benchmark runs has failed."""


def triple(numbers: Sequence[int]) -> Triple:
    x, y, z = [*numbers, 1, 1][:3]
    return x, y, z


@dataclass(frozen=True)
class Case:
    kernel: str
    size: Triple

    @property
    def size_text(self) -> str:
        return "x".join(map(str, self.size[: AXES.get(self.kernel, 1)]))

    def __str__(self) -> str:
        return f"{self.kernel} at {self.size_text}"


SLOW_CASE = Case("quadratic_map", (2**22, 1, 1))


@dataclass(frozen=True)
class Launch:
    grid: Triple
    block: Triple

    @staticmethod
    def from_json(value: Json) -> "Launch":
        return Launch(triple(value["grid"]), triple(value["block"]))


@dataclass(frozen=True)
class Timed:
    launch: Launch
    time_ns: float


@dataclass(frozen=True)
class Verdict:
    """The referee's times. `picks` has "default" too, and "occupancy" for flat blocks."""

    case: Case
    candidates: int
    best: Timed
    picks: dict[str, Timed]

    def ratio(self, pick: str) -> float:
        return self.picks[pick].time_ns / self.best.time_ns


def size_of(power: int, axes: int) -> Triple:
    """2^power elements, as near to a square or a cube as powers of two allow."""
    return triple([2 ** ((power + axes - 1 - axis) // axes) for axis in range(axes)])


def tuned_cases(kernels: Iterable[str], powers: Sequence[int] = POWERS) -> list[Case]:
    return [Case(kernel, size_of(power, AXES[kernel])) for kernel in kernels for power in powers]


def random_cases(kernel: str, count: int, seed: int, tuned: Iterable[Case]) -> list[Case]:
    """Sizes not in `tuned`. Each axis is log-uniform between the ends of the tuned range."""
    generator = random.Random(f"{seed} {kernel}")
    ends = list(zip(*(size_of(p, AXES[kernel]) for p in (POWERS[0], POWERS[-1])), strict=True))
    excluded = set(tuned)
    cases: list[Case] = []
    while len(cases) < count:
        size = [round(2 ** generator.uniform(math.log2(a), math.log2(b))) for a, b in ends]
        case = Case(kernel, triple(size))
        if case not in excluded and case not in cases:
            cases.append(case)
    return cases
