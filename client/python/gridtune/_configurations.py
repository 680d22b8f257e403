"""Finds the configuration for a call: a stored winner, or else that of a sweep."""

from __future__ import annotations

import contextlib
import itertools
import math
import numbers
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ._builds import Build, digest
from ._calls import call, request
from ._sweeps import Call, NotTuned, is_frozen, sweep, turn_to_tune
from ._values import ParameterValue, Triple, parameter_value

Parameters = dict[str, ParameterValue]
Measurements = list[dict[str, Any]]

USUAL_EVALUATIONS = 96
_MAX_CONFIGURATIONS = 200_000
# A search learns between rounds, and a round keeps the compilers busy.
_SEARCHED_IN_A_ROUND = 16
_LISTED_IN_A_ROUND = 128
_WITNESSES = 2


def stored_value(value: Any) -> ParameterValue:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    return f"{value.__name__}@{digest(value)}" if hasattr(value, "cache_key") else repr(value)


def combinations(ranges: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """The last parameter changes fastest."""
    values = {}
    for name, given in ranges.items():
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise TypeError(f"{name} needs a list or a range of values, such as [{given!r}]")
        values[name] = list(dict.fromkeys(itertools.islice(given, _MAX_CONFIGURATIONS + 1)))
        if not values[name]:
            raise ValueError(f"{name} has no values")
    if math.prod(map(len, values.values())) > _MAX_CONFIGURATIONS:
        raise ValueError(f"there are more than the limit of {_MAX_CONFIGURATIONS} combinations")
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


class Space:
    """A kernel's configurations, each known by its index. With `evaluations`, they are all the
    combinations of some ranges, and a sweep measures only that many of them."""

    def __init__(
        self, configurations: Iterable[Mapping[str, Any]], evaluations: int | None
    ) -> None:
        self.configurations: list[Parameters] = [
            {name: stored_value(value) for name, value in each.items()} for each in configurations
        ]
        self.evaluations = evaluations
        self._indices: dict[frozenset[Any], int] = {}
        for index, each in enumerate(self.configurations):
            self._indices.setdefault(self._key(each.items()), index)
        self.hash = int(
            digest(sorted(repr(sorted(each.items())) for each in self.configurations)), 16
        )

    def index_of(self, parameters: Iterable[Sequence[Any]]) -> int | None:
        return self._indices.get(self._key(parameters))

    def ranges(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "values": list(dict.fromkeys(each[name] for each in self.configurations)),
            }
            for name in self.configurations[0]
        ]

    @staticmethod
    def _key(parameters: Iterable[Sequence[Any]]) -> frozenset[Any]:
        return frozenset(
            (k, parameter_value(v) if isinstance(v, str) else v) for k, v in parameters
        )


class ConfigurableCall(Call):
    space: Space
    allowed: list[int]  # the configurations that these arguments permit, in the user's order

    @abstractmethod
    def build(self, indices: list[int]) -> list[Build | Exception]:
        """Compiles and records these configurations."""

    @abstractmethod
    def is_usable(self, winner: Winner) -> bool:
        """Whether a stored winner can be built for these arguments."""

    def keeping_arrays(self) -> contextlib.AbstractContextManager[Any]:
        """Undoes whatever `build` does to the arrays."""
        return contextlib.nullcontext()


class Winner(NamedTuple):
    index: int  # type: ignore[assignment]
    size: Triple
    need: str = "nothing"  # see `Need` in client/python/calls/stored_winners.hpp
    build_hash: int = 0
    measurements: Measurements | None = None  # only if it was tuned just now


def stored_winners(called: ConfigurableCall) -> list[Winner]:
    """Those that the arguments permit, the most suitable first."""
    stored = call(
        "stored_configurations", kernel=called.name, size=called.size, list_hash=called.space.hash
    )
    allowed = set(called.allowed)
    permitted = (
        Winner(index, tuple(each["size"]), each["need"], each["build_hash"])
        for each in stored
        if (index := called.space.index_of(each["parameters"])) is not None and index in allowed
    )
    # A winner of quite another size is not worth building just to ask.
    return list(
        itertools.dropwhile(lambda w: w.need != "search" and not called.is_usable(w), permitted)
    )


def choose(called: ConfigurableCall, likely: int | None = None) -> Winner:
    """Raises NotTuned, or the error of the first configuration if none can be built. For want of a
    stored winner, `likely` wins if it is right."""
    stored = stored_winners(called)
    if stored and (stored[0].need == "nothing" or (is_frozen() and stored[0].need != "search")):
        return stored[0]
    if is_frozen():
        raise NotTuned("GRIDTUNE_TABLE names a table that has no winner for it", is_transient=True)
    if called.is_captured:
        raise NotTuned("its first call is being captured into a graph", is_transient=True)
    with turn_to_tune(called):
        stored = [each for each in stored_winners(called) if each.need != "search"]
        if stored and stored[0].need == "nothing":
            return stored[0]
        if not stored and likely is not None:
            stored = [Winner(likely, called.size, "confirm")]
        with called.keeping_arrays():
            if stored:
                try:
                    return (_confirm if stored[0].need == "confirm" else _race)(called, stored)
                except NotTuned as failure:
                    if failure.is_transient:
                        raise
            return _Search(called).run()


def untuned_choices(called: ConfigurableCall, failure: NotTuned) -> list[int]:
    """What to launch for want of a winner, best first: one from another size, and whatever has not
    been seen to fail. A winner that is in doubt at this length yields to the smallest tiles."""
    failed = {
        called.space.index_of(each["parameters"].items())
        for each in failure.measurements
        if each["outcome"] not in ("ok", "untimed")
    }
    stored = stored_winners(called)
    is_in_doubt = stored and stored[0].need == "confirm"
    first = _smallest_tiles_first(called) if is_in_doubt else [each.index for each in stored]
    return sorted(dict.fromkeys([*first, *called.allowed]), key=failed.__contains__)


def _smallest_tiles_first(called: ConfigurableCall) -> list[int]:
    """Those are the likeliest to be right at any length. A tile's sides are powers of two."""

    def tile(index: int) -> float:
        return math.prod(
            value
            for name, value in called.space.configurations[index].items()
            if type(value) is int and value.bit_count() == 1 and not name.startswith("num_")
        )

    return sorted(called.allowed, key=tile)


def _confirm(called: ConfigurableCall, stored: list[Winner]) -> Winner:
    others = [i for i in _smallest_tiles_first(called) if i != stored[0].index]
    return _Search(called, "confirm", stored[0].index).run_round(others[:_WITNESSES], is_last=True)


def _race(called: ConfigurableCall, stored: list[Winner]) -> Winner:
    search = _Search(called, "race", stored[0].index)
    for winner in reversed([each for each in stored if each.need == "race"]):
        shown = request(
            "show", kernel=called.name, device=called.gpu["name"], size=winner.size, alone=True
        )
        search.remember(shown["measurements"], are_comparable=winner.size == called.size)
    return search.run()


class _Search:
    """Sweeps in rounds. Each has some new configurations beside the best one so far."""

    def __init__(
        self, called: ConfigurableCall, purpose: str = "search", best: int | None = None
    ) -> None:
        self._called = called
        self._purpose = purpose
        self._kept = [] if best is None else [best]
        self._measured: dict[int, dict[str, Any]] = {}
        self._errors: list[Exception] = []

    def remember(self, measurements: Measurements, are_comparable: bool = True) -> None:
        for each in measurements:
            if (index := self._called.space.index_of(each["parameters"].items())) is not None:
                self._measured[index] = (
                    each if are_comparable else each | {"screening": [], "bursts": []}
                )

    def run(self) -> Winner:
        called = self._called
        left = [i for i in called.allowed if i not in self._measured and i not in self._kept]
        evaluations = called.space.evaluations or len(left)
        if called.space.evaluations:  # A space that has grown gets a round, whatever was spent.
            one_round = min(evaluations, _SEARCHED_IN_A_ROUND)
            evaluations = max(evaluations - len(self._measured), one_round)
        budget = min(len(left), evaluations)
        is_searched = budget < len(left)
        while True:
            count = min(budget, _SEARCHED_IN_A_ROUND if is_searched else _LISTED_IN_A_ROUND)
            fresh = self._propose(count) if is_searched else left[:count]
            budget -= count
            left = left[count:]
            try:
                winner = self.run_round(fresh, is_last=budget == 0)
            except NotTuned as failure:
                if budget == 0 or failure.is_transient or self._kept:
                    raise
            else:
                if budget == 0:
                    return winner

    def run_round(self, fresh: list[int], is_last: bool) -> Winner:
        called = self._called
        indices = list(dict.fromkeys([*self._kept, *fresh]))
        builds = {}
        for index, built in zip(indices, called.build(indices), strict=True):
            parameters = called.space.configurations[index]
            if isinstance(built, Exception):
                self._errors.append(built)
                detail = str(built).strip().rpartition("\n")[2] or type(built).__name__
                self._measured[index] = {
                    "parameters": parameters,
                    "outcome": "uncompiled",
                    "detail": detail,
                }
            else:
                builds[index] = Build(built.code, built.fields | {"parameters": parameters})
        if not builds and is_last and self._purpose == "search":
            raise self._errors[0]
        if not builds or not all(
            i in builds for i in (indices if self._purpose == "confirm" else self._kept)
        ):
            raise NotTuned("a configuration does not compile for these arguments")
        others = [each for index, each in self._measured.items() if index not in builds]
        try:
            result, measurements = sweep(
                called,
                list(builds.values()),
                purpose=self._purpose,
                list_hash=called.space.hash if is_last else 0,
                others=others,
            )
        except NotTuned as failure:
            self.remember(failure.measurements)
            raise
        self.remember(measurements)
        best = called.space.index_of(result["parameters"].items())
        assert best is not None
        # The first that is right stays in every round, since the speed-up is measured against it.
        first = next((i for i in builds if self._measured[i]["outcome"] == "ok"), best)
        if self._purpose in ("search", "resume"):
            self._purpose, self._kept = "resume", [first, best]
        else:
            self._kept = [best]
        return Winner(best, called.size, measurements=measurements)

    def _propose(self, count: int) -> list[int]:
        space = self._called.space
        allowed = set(self._called.allowed)
        proposed: list[int] = request(
            "propose",
            parameters=space.ranges(),
            allowed="".join("01"[i in allowed] for i in range(len(space.configurations))),
            measured=[
                {key: each[key] for key in ("parameters", "outcome", "screening") if key in each}
                for each in self._measured.values()
            ],
            count=count,
        )
        # The user's first configuration is the baseline of speed.
        return (
            proposed
            if self._measured
            else list(dict.fromkeys([self._called.allowed[0], *proposed]))[:count]
        )
