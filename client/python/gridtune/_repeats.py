"""Repeats the launches of a `TunedKernel`, through client/python/native/repeat.cpp."""

from __future__ import annotations

import functools
import operator
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _driver
from ._arrays import is_tensor
from ._executables import Function
from ._kernel_call import Plan
from ._library import native
from ._staging import is_array

Getter = Callable[[Any], Any]
# A program may bring a new length at every call.
MOST_REMEMBERED = 4096
_FLOATS = {4: "f", 8: "d"}


class _Table(NamedTuple):
    describers: dict[type, tuple[Getter, ...]]  # for all of an argument that a plan depends on
    repeats: dict[Any, _Repeat]  # by signature
    get_device: int  # the addresses of the driver's functions
    launch_kernel: int


class _Repeat(NamedTuple):
    plan: Plan
    function: int
    shape: bytes  # the grid, the block and the shared bytes
    sources: tuple[bytes | Getter, ...]  # each parameter's bytes, or what gives its number
    formats: bytes  # of those numbers
    current_stream: Callable[[], int]


class Repeats:
    """`launch(arguments, work)` returns the plan of a like call, and has then launched it. If there
    was none, it returns what `remember` takes as the signature."""

    def __init__(self) -> None:
        functions = map(_driver.address_of, ("cuCtxGetDevice", "cuLaunchKernel"))
        self._table = _Table(_describers(), {}, *functions)
        self.launch: Callable[[Any, Any], Any] = (
            functools.partial(native.repeat, self._table) if native else lambda *_: None
        )

    def remember(self, signature: Any, plan: Plan, arguments: Sequence[Any]) -> None:
        """Only if the arrays are on the GPU and of one library, whose current stream it then is."""
        arrays = [each for each in arguments if is_array(each)]
        function = plan.executable
        if not isinstance(function, Function) or len({is_tensor(each) for each in arrays}) != 1:
            return
        sources: list[bytes | Getter] = []
        formats = ""
        for value, packed in zip(arguments, function.packed(arguments, plan.code), strict=True):
            if is_array(value):
                sources.append(type(value).data_ptr if is_tensor(value) else _cupy_address)
                formats += "Q"
            elif value is None or self._table.describers[type(value)]:
                sources.append(packed)
                formats += "x"
            elif len(packed) in _FLOATS:
                sources.append(float)
                formats += _FLOATS[len(packed)]
            else:
                return
        if len(self._table.repeats) >= MOST_REMEMBERED:
            self._table.repeats.clear()
        handle, launch = function.handle, plan.launch
        if rewritten := plan.rewritten:
            # The signature has the value of each fixed source, but not that of a float.
            if not all(isinstance(sources[each["parameter"]], bytes) for each in rewritten.folded):
                return
            handle, launch = rewritten.handle, rewritten.real_launch
            sources.append(rewritten.last_argument)
        grid, block, shared_bytes, *_ = launch
        self._table.repeats[signature] = _Repeat(
            plan,
            handle,
            struct.pack("7I", *grid, *block, shared_bytes),
            tuple(sources),
            formats.encode(),
            _current_stream(arrays[0]),
        )


_cupy_address = operator.attrgetter("data.ptr")


def _current_stream(array: Any) -> Callable[[], int]:
    if is_tensor(array):
        raw_stream = sys.modules["torch"]._C._cuda_getCurrentRawStream
        return functools.partial(raw_stream, array.get_device())
    current = sys.modules["cupy"].cuda.get_current_stream
    return lambda: current().ptr


def _describers() -> dict[type, tuple[Getter, ...]]:
    whole_number = (operator.index,)
    found: dict[type, tuple[Getter, ...]] = {int: whole_number, bool: whole_number}
    found |= {float: (), type(None): ()}
    if numpy := sys.modules.get("numpy"):
        found |= {numpy.dtype(code).type: whole_number for code in numpy.typecodes["AllInteger"]}
        found |= {numpy.float32: (), numpy.float64: ()}
    if cupy := sys.modules.get("cupy"):
        found[cupy.ndarray] = (operator.attrgetter("dtype", "shape", "strides"),)
    if torch := sys.modules.get("torch"):
        tensor = (operator.attrgetter("dtype", "shape", "device"), torch.Tensor.stride)
        found |= {torch.Tensor: tensor, torch.nn.Parameter: tensor}
    return found
