"""A kernel's compiled code, and the launch that its library would make of it."""

from __future__ import annotations

import contextlib
import hashlib
import re
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._calls import call
from ._errors import TuningError


@dataclass(frozen=True)
class Code:
    cubin: bytes
    ptx: bytes  # empty if it is not at hand
    cubin_hash: str
    hash: int  # the same for each compilation of this code
    parameters: list[dict[str, Any]]  # bytes, kind, reads and writes; none without PTX
    variables: list[str]  # the symbols of those that the host fills


class Build(NamedTuple):
    code: Code
    fields: dict[str, Any]  # those of a Build in client/model/call.hpp


def code_of(
    cubin: bytes, ptx: str, symbol: str, *, has_variables: bool = False, options: Sequence[str] = ()
) -> Code:
    """Without `ptx`, it takes that which a cubin with line information holds, and needs the
    compiler's `options` to tell builds apart."""
    found = call("describe_code", cubin, ptx.encode(), symbol=symbol, has_variables=has_variables)
    text = found.get("ptx", ptx).encode()
    cubin_hash = hashlib.sha256(cubin).hexdigest()
    # Line information names a temporary folder.
    lasting = cubin_hash if ptx else (re.sub(rb"\.file\s[^\n]*", b"", text), options)
    parameters, variables = found["parameters"], found["variables"]
    return Code(cubin, text, cubin_hash, int(digest(lasting), 16), parameters, variables)


def record(launch: Callable[[int], object], variables: list[str]) -> dict[str, Any] | None:
    """Calls `launch` with a stream that runs nothing. Returns None if it launches nothing."""
    stream = call("begin_recording")
    try:
        launch(stream)
    except BaseException:
        with contextlib.suppress(TuningError):
            call("end_recording", stream=stream, variables=[])
        raise
    fields: dict[str, Any] | None = call("end_recording", stream=stream, variables=variables)
    return fields


def digest(*parts: object) -> str:
    """Twelve hex digits that are the same in every process, for the end of a kernel's name."""
    return hashlib.sha256(repr(_plain(parts)).encode()).hexdigest()[:12]


def _plain(value: Any) -> Any:
    """Replaces whatever has an address in its repr."""
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return sorted((key, _plain(each)) for key, each in value.items())
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, types.FunctionType):
        return _plain(value.__code__)
    if isinstance(value, types.CodeType):
        return _plain((value.co_code, value.co_names, value.co_consts))
    if hasattr(value, "cache_key"):  # a Triton function
        return value.cache_key
    if hasattr(value, "data_ptr"):
        return (str(value.dtype), tuple(value.shape))
    return type(value).__qualname__ if " at 0x" in repr(value) else value
