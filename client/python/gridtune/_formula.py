"""Dynamic shared bytes as a polynomial: `4 * (block_x + 2) * (block_y + 2)`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, SupportsIndex

from ._abi import MAX_TERMS, VARIABLES
from ._values import MAX_UINT32, whole

_MAX_POWER = 255


class Term(NamedTuple):
    factor: int
    powers: tuple[int, ...]


@dataclass(frozen=True)
class Formula:
    """Built with `+` and `*` from integers and the variables `block_x` to `size_z`."""

    terms: tuple[Term, ...] = ()

    def __add__(self, other: Formula | SupportsIndex) -> Formula:
        return _sum(self.terms + as_formula(other).terms)

    def __mul__(self, other: Formula | SupportsIndex) -> Formula:
        right = as_formula(other)
        return _sum(
            Term(a.factor * b.factor, tuple(p + q for p, q in zip(a.powers, b.powers, strict=True)))
            for a in self.terms
            for b in right.terms
        )

    def __radd__(self, other: SupportsIndex) -> Formula:
        return as_formula(other) + self

    def __rmul__(self, other: SupportsIndex) -> Formula:
        return as_formula(other) * self


def as_formula(value: Formula | SupportsIndex) -> Formula:
    if isinstance(value, Formula):
        return value
    return _sum([Term(whole(value, "a formula's constant"), (0,) * VARIABLES)])


def _sum(terms: Iterable[Term]) -> Formula:
    """Merges as formula.hpp does, since the terms' order is part of a contract's hash."""
    merged: list[Term] = []
    for term in terms:
        if max(term.powers) > _MAX_POWER:
            raise ValueError(f"a shared-memory formula has no power above {_MAX_POWER}")
        for i, known in enumerate(merged):
            if known.powers == term.powers and known.factor + term.factor <= MAX_UINT32:
                merged[i] = Term(known.factor + term.factor, term.powers)
                break
        else:
            if term.factor != 0:
                merged.append(term)
    if len(merged) > MAX_TERMS or any(term.factor > MAX_UINT32 for term in merged):
        raise ValueError(f"a shared-memory formula has at most {MAX_TERMS} terms, each below 2^32")
    return Formula(tuple(merged))


def _variable(which: int) -> Formula:
    return Formula((Term(1, tuple(int(v == which) for v in range(VARIABLES))),))


block_x, block_y, block_z, block_warps, size_x, size_y, size_z = map(_variable, range(VARIABLES))
block_threads = block_x * block_y * block_z
