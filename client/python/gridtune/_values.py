"""Checks values on their way to C, since ctypes silently cuts what does not fit."""

import operator
import os
from collections.abc import Sequence
from typing import Literal, SupportsIndex

Triple = tuple[int, int, int]
Extents = SupportsIndex | Sequence[SupportsIndex]

ParameterValue = bool | int | float | str
Strategy = Literal["exact", "grid-stride"]

MAX_UINT32 = 2**32 - 1
MAX_EXTENT = 2**63 - 1


def whole(value: object, what: str, most: int = MAX_UINT32, least: int = 0) -> int:
    kind = type(value).__name__
    # NumPy's is named "bool" or "bool_", and older releases let it pass for an index.
    if kind in ("bool", "bool_"):
        raise TypeError(f"{what} must be an integer, not the bool {value!r}")
    try:
        number = operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{what} must be an integer, not the {kind} {value!r}") from None
    if number < least:
        bound = f"be at least {least}" if least else "not be negative"
        raise ValueError(f"{what} must {bound}")
    if number > most:
        raise ValueError(f"{what} must be at most {most}")
    return number


def extents(value: Extents, what: str, most: int, least: int = 0) -> tuple[int, ...]:
    """One to three numbers, x first."""
    parts = value if isinstance(value, tuple | list) else (value,)
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"{what} has one to three axes, not {len(parts)}")
    return tuple([whole(part, what, most, least) for part in parts])


def padded(parts: tuple[int, ...]) -> Triple:
    x, y, z = (*parts, 1, 1)[:3]
    return x, y, z


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    if not value or "\0" in value:
        raise ValueError(f"{what} must not be empty or hold a NUL character")
    return value


def table_path(table: str | os.PathLike[str] | None) -> bytes | None:
    if table is None:
        return None
    return os.fsencode(os.path.abspath(text(os.fspath(table), "a table's path")))


def parameter_value(source: str) -> ParameterValue:
    """Reads a value as the table holds it, which is as C++ source."""
    if source in ("true", "false"):
        return source == "true"
    for number in (int, float):
        try:
            return number(source)
        except ValueError:
            continue
    return source
