"""Owns a gridtune_handle: one kernel on one device."""

import ctypes
import struct
import weakref
from typing import Any, Literal, NamedTuple

from . import _abi
from ._contract import Contract, to_struct
from ._driver import Device
from ._library import library
from ._values import Strategy, Triple, text, whole

Origin = Literal["default", "tuned", "nearest", "pinned"]

# A fixed grid strides too, and is reported so by the `gridtune` program.
STRATEGIES: tuple[Strategy, ...] = ("exact", "grid-stride", "grid-stride")
ORIGINS: tuple[Origin, ...] = ("default", "tuned", "nearest", "pinned")
# One call, where reading a gridtune_answer's fields would take nine.
_unpack_answer = struct.Struct("9I").unpack


class Launch(NamedTuple):
    """Grid and block are plain tuples, which CuPy and Numba take as they are."""

    grid: Triple
    block: Triple
    shared_bytes: int
    strategy: Strategy
    origin: Origin

    @property
    def empty(self) -> bool:
        """There is no work: skip the launch, since CUDA refuses a grid of zeros."""
        return self.grid[0] == 0

    @property
    def blocks(self) -> int:
        return self.grid[0] * self.grid[1] * self.grid[2]


def launch_of(answer: _abi.Answer) -> Launch:
    words = _unpack_answer(answer)
    return Launch(words[0:3], words[3:6], words[6], STRATEGIES[words[7]], ORIGINS[words[8]])


class Handle:
    """A handle that closes with its last reference, so never during another thread's query."""

    def __init__(
        self,
        kernel: Contract | str,
        *,
        function: int | None = None,
        max_threads: int = 0,
        fingerprint: bytes | None = None,
        device: Device | None,
        table: bytes | None,
    ) -> None:
        model = _device_struct(device) if device else None
        options = _abi.Options(
            struct_size=ctypes.sizeof(_abi.Options),
            max_threads=max_threads,
            function=function,
            fingerprint=fingerprint,
            device=None if model is None else ctypes.addressof(model),
            table=table,
        )
        self._library = library()
        self.pointer = ctypes.c_void_p()
        if isinstance(kernel, str):
            self._library.check(self._library.open_by_name(kernel.encode(), options, self.pointer))
        else:
            named = to_struct(kernel)
            named.name = kernel.name.encode()
            self._library.check(self._library.open(named, options, self.pointer))
        # Not at exit, when other exit handlers and daemon threads may still query.
        # The library reports the last launches itself, after all of those.
        closer: Any = weakref.finalize(self, self._library.close, self.pointer)
        closer.atexit = False

    def query(self, size: Triple) -> Launch:
        answer = _abi.Answer()
        if status := self._library.query(self.pointer, *size, answer):
            self._library.check(status)
        return launch_of(answer)

    def max_grid(self, size: Triple) -> int:
        blocks = ctypes.c_uint64()
        self._library.check(self._library.max_grid(self.pointer, *size, blocks))
        return blocks.value

    def freeze(self, frozen: bool) -> None:
        self._library.check(self._library.freeze(self.pointer, frozen))

    def explain(self) -> str:
        return str(self._library.explain(self.pointer).decode(errors="replace"))


def _device_struct(device: Device) -> _abi.Device:
    return _abi.Device(
        text(device.name, "a device's name").encode(),
        whole(device.compute_major, "compute_major"),
        whole(device.compute_minor, "compute_minor"),
        whole(device.sm_count, "sm_count", least=1),
        whole(device.max_shared_bytes, "max_shared_bytes"),
    )
