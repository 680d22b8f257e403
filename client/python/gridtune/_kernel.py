"""A kernel's launches on whichever device is current."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Protocol

from . import _driver
from ._contract import Contract, to_struct
from ._driver import PLAIN_SHARED_BYTES, Device
from ._errors import CudaError
from ._handle import ORIGINS, STRATEGIES, Handle, Launch
from ._library import library, native
from ._values import MAX_EXTENT, Extents, Triple, extents, padded, table_path, text, whole

_MAX_BLOCK_THREADS = 1024
# It returns None for whatever it leaves to `Kernel._query`.
_quick_query: Callable[[Any, Extents], Launch | None] = native.query if native else lambda *_: None


class RawKernel(Protocol):
    """CuPy's RawKernel. Reading `kernel` compiles it for the current device."""

    @property
    def kernel(self) -> Any: ...


class Kernel:
    """Keep one per kernel. It touches no GPU until it is used, and works from many threads.

    `function` is a CuPy RawKernel, or a CUfunction's address. With it, no answer has more threads
    than it can launch, and it is opted in to large shared memory.

    With `match="function"`, winners are served only if `function` has the name, registers and
    memory use of the plugin's build, which an NVRTC build often has not. `match="contract"` serves
    them regardless, though they were timed and verified on that other build. Without a function,
    only the contract can be matched.

    `max_threads` and `max_shared_bytes` state the limits of a kernel that is not passed, such as
    Numba's. `device` and `table` replace the current GPU and the usual tables.
    """

    def __init__(
        self,
        contract: Contract,
        function: RawKernel | int | None = None,
        *,
        match: Literal["function", "contract"] = "function",
        max_threads: int = _MAX_BLOCK_THREADS,
        max_shared_bytes: int | None = None,
        fingerprint: str | None = None,
        device: Device | None = None,
        table: str | os.PathLike[str] | None = None,
    ) -> None:
        if not isinstance(contract, Contract):
            raise TypeError("a Kernel needs a contract, as made by gridtune.contract(name)")
        if match not in ("function", "contract"):
            raise ValueError(f'match is "function" or "contract", not {match!r}')
        if isinstance(function, int):
            whole(function, "a CUfunction", 2**64 - 1, least=1)
        elif function is not None and not hasattr(type(function), "kernel"):
            raise TypeError(
                f"function is a CuPy RawKernel or a CUfunction's address, not a "
                f"{type(function).__name__}; for a Numba kernel, give max_threads instead"
            )
        if max_shared_bytes is not None:
            if function is not None:
                raise ValueError("give a function or max_shared_bytes, not both")
            max_shared_bytes = whole(max_shared_bytes, "max_shared_bytes", least=1)
        if device is not None and not isinstance(device, Device):
            raise TypeError(f"device is a gridtune.Device, not {device!r}")
        self._contract = contract
        self._dimensions: int = to_struct(contract).dimensions
        self._function = function
        self._match = match
        self._max_threads = whole(max_threads, "max_threads", _MAX_BLOCK_THREADS, least=1)
        self._max_shared_bytes = max_shared_bytes
        self._fingerprint = text(fingerprint, "a fingerprint").encode() if fingerprint else None
        self._device = device
        self._table = table_path(table)
        self._frozen = False
        self.close()

    def query(self, size: Extents) -> Launch:
        """The launch for `n`, `(width, height)` or `(x, y, z)`."""
        return _quick_query(self._queries, size) or self._query(size)

    def max_grid(self, size: Extents) -> int:
        """The most blocks that any answer for this size can have, now or after any sweep."""
        checked = self._checked(size)
        return self._handle().max_grid(checked)

    def freeze(self, frozen: bool = True) -> None:
        """Stops or resumes taking new winners. Another device's are fixed at its first use."""
        self._handle()
        self._frozen = bool(frozen)
        for handle in list(self._handles.values()):
            handle.freeze(self._frozen)

    def explain(self) -> str:
        """Why only the default is served on this device, or "" if some winner is."""
        return self._handle().explain()

    def close(self) -> None:
        """Frees the state, as is needed after a device reset. The next use starts afresh."""
        self._handles: dict[int, Handle] = {}
        self._queries = native and native.new_queries(Launch, STRATEGIES, ORIGINS, self._dimensions)

    def _query(self, size: Extents) -> Launch:
        checked = self._checked(size)
        return self._handle().query(checked)

    def _checked(self, size: Extents) -> Triple:
        parts = extents(size, "a size", MAX_EXTENT)
        if len(parts) < self._dimensions:
            raise ValueError(
                f"{self._contract.name}: a size has {self._dimensions} axes, not {len(parts)}"
            )
        return padded(parts)

    def _handle(self) -> Handle:
        ordinal = 0 if self._device else _driver.current_ordinal()
        if handle := self._handles.get(ordinal):
            return handle
        # No lock, which a fork could leave held: of two threads that race, one drops its handle.
        handle = self._handles.setdefault(ordinal, self._open(ordinal))
        if native:
            own = (ctypes.cast(p, ctypes.c_void_p).value for p in (handle.pointer, library().query))
            get_device = 0 if self._device else _driver.address_of("cuCtxGetDevice")
            native.add_handle(self._queries, ordinal, handle, *own, get_device)
        return handle

    def _open(self, ordinal: int) -> Handle:
        function = self._current_function(ordinal)
        threads = self._max_threads
        if function is not None:
            own = _driver.function_attribute(function, _driver.MAX_THREADS, self._contract.name)
            threads = min(threads, own)
        # libgridtune compares whatever function it is given, and opts only that one in.
        compared = function if self._match == "function" else None
        handle = Handle(
            self._contract,
            function=compared,
            max_threads=threads,
            fingerprint=self._fingerprint,
            device=self._device if compared else self._device_with_shared_limit(function),
            table=self._table,
        )
        if self._frozen:
            handle.freeze(True)
        return handle

    def _current_function(self, ordinal: int) -> int | None:
        if self._function is None:
            return None
        if not isinstance(self._function, int):
            return int(self._function.kernel.ptr)
        if any(other != ordinal for other in list(self._handles)):
            raise CudaError(
                f"{self._contract.name}: a CUfunction belongs to one device; make a Kernel for each"
            )
        return self._function

    def _device_with_shared_limit(self, function: int | None) -> Device | None:
        """The device, with no more dynamic shared memory than the kernel can really launch with."""
        if to_struct(self._contract).shared_terms[0].factor == 0:
            return self._device
        device = self._device or _driver.current_device()
        if device is None:
            return None
        limit = self._max_shared_bytes or PLAIN_SHARED_BYTES
        if function is not None:
            name = self._contract.name
            static = _driver.function_attribute(function, _driver.STATIC_SHARED_BYTES, name)
            limit = device.max_shared_bytes - static
            if not _driver.allow_dynamic_shared_bytes(function, limit):
                limit = PLAIN_SHARED_BYTES - static
        # To libgridtune, 0 would mean the usual limit.
        return replace(device, max_shared_bytes=max(1, min(limit, device.max_shared_bytes)))
