"""What the `gridtune` program reports. docs/commands.md explains each field."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from ._values import ParameterValue, Strategy, Triple

Record = TypeVar("Record")


@dataclass(frozen=True)
class Plugin:
    name: str
    path: str
    kernels: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    id: int
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    title: str
    schedule: int | None
    created: int
    fraction: float
    seconds: float
    error: str

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


@dataclass(frozen=True)
class SizeRange:
    min: Triple
    max: Triple


@dataclass(frozen=True)
class Geometry:
    grid: Triple
    block: Triple
    shared_bytes: int


@dataclass(frozen=True)
class Counters:
    dram_throughput: float
    sm_throughput: float
    achieved_occupancy: float
    l2_hit_rate: float


@dataclass(frozen=True)
class Result:
    """The winner for one kernel, device and size."""

    kernel: str
    device: str
    replayed: bool
    size: Triple
    range: SizeRange
    grid: Triple
    block: Triple
    strategy: Strategy
    blocks_per_sm: float
    time_ns: float
    default_time_ns: float | None
    decision: Literal["faster", "kept-incumbent", "default-is-best", "chosen"]
    evaluations: int
    candidates: int
    ties: int
    bit_identical: bool
    exhaustive: bool
    pinned: bool
    stale: bool
    disturbed: bool
    cache: Literal["warm", "cold"]
    timer: Literal["cupti", "events"]
    occupancy: float
    gb_per_s: float | None
    share_of_peak: float | None
    fits_in_l2: bool
    default_is_assumed: bool
    counters: Counters | None
    default_counters: Counters | None
    parameters: dict[str, ParameterValue] = dataclasses.field(hash=False)

    @property
    def speedup(self) -> float | None:
        """Over the default launch, or None if that was not timed."""
        if self.decision == "default-is-best":
            return 1.0
        return self.default_time_ns / self.time_ns if self.default_time_ns else None


@dataclass(frozen=True)
class Failure:
    kernel: str
    size: Triple | None
    reason: str
    deferred: bool


@dataclass(frozen=True)
class Sweep:
    job: Job
    device: str
    results: tuple[Result, ...]
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Measurement:
    """One candidate, with its samples in nanoseconds."""

    launch: Geometry
    outcome: str
    detail: str
    screening: tuple[float, ...]
    bursts: tuple[float, ...]
    held_out: tuple[float, ...]
    parameters: dict[str, ParameterValue] = dataclasses.field(hash=False)


@dataclass(frozen=True)
class Details:
    """One size's winner and all of its candidates."""

    result: Result
    measurements: tuple[Measurement, ...]


def decode(kind: type[Record], json: Any) -> Record:
    """Reads a record by its annotations, and skips the keys that a later release adds."""
    return kind(**{name: _value(hint, json[name]) for name, hint in _hints(kind).items()})


_hints: typing.Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


def _value(hint: Any, json: Any) -> Any:
    origin = typing.get_origin(hint)
    if origin in (types.UnionType, typing.Union):
        return None if json is None else _value(typing.get_args(hint)[0], json)
    if origin is tuple:
        return tuple(_value(typing.get_args(hint)[0], item) for item in json)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return decode(hint, json)
    return json
