"""Finds the streams that a launch's arguments are used on, and orders the launch with them."""

import sys
from collections.abc import Callable, Iterable
from ctypes import byref, c_int, c_uint, c_void_p
from typing import Any

from . import _driver
from ._arguments import Interface

# The values of cuda.h, which the driver's ABI fixes.
LEGACY, _PER_THREAD = 1, 2
_NON_BLOCKING = 1
_EVENT_WITHOUT_TIMING = 2


def handle_of(stream: Any) -> int:
    """The handle of a CuPy, PyTorch or Numba stream, or of an address; `LEGACY` if null."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1]) or LEGACY
    for name in ("ptr", "cuda_stream"):
        if hasattr(stream, name):
            return int(getattr(stream, name)) or LEGACY
    return int(stream) or LEGACY


def stream_of(array: Any, interface: Interface) -> int | None:
    """The stream that an array's library works on, if that is known."""
    if (named := interface.get("stream")) is not None:
        return int(named) or LEGACY
    # PyTorch names no stream, and CuPy can be told not to.
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return handle_of(torch.cuda.current_stream(array.device))
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return handle_of(cupy.cuda.get_current_stream())
    return None


def current_streams() -> list[int]:
    """The streams that memory of unknown origin may be used on. Numba has no current one."""
    streams = [LEGACY]
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(handle_of(torch.cuda.current_stream()))
    if cupy := sys.modules.get("cupy"):
        streams.append(handle_of(cupy.cuda.get_current_stream()))
    return streams


def launch_in_order(launch: Callable[[int], None], given: int | None, used: Iterable[int]) -> None:
    """Calls `launch` with `given`, or else with one of the streams in `used`.

    The launch follows the work that is on all of those, and precedes the work that they get later.
    The host waits for nothing.
    """
    streams = list(dict.fromkeys(used if given is None else [given, *used]))
    if len(streams) == 1:
        launch(streams[0])
        return
    # A graph cannot depend on work outside its capture, and that work does not run when it does.
    if capturing := [stream for stream in streams if is_capturing(stream)]:
        if given == LEGACY:
            raise ValueError("an argument's stream is being captured, and stream 0 cannot join it")
        own = given or capturing[0]
        others = [stream for stream in capturing if stream != own]
    else:
        own = given or next(stream for stream in streams if stream != LEGACY)
        # CUDA orders a blocking stream with the legacy one. An event would order it with all
        # the other blocking streams too.
        others = [s for s in streams if s != own and not (s == LEGACY and _is_blocking(own))]
    if not others:
        launch(own)
        return
    event = c_void_p()
    _driver.require("cuEventCreate", byref(event), _EVENT_WITHOUT_TIMING)
    try:
        for other in others:
            _make_wait([own], other, event)
        launch(own)
        _make_wait(others, own, event)
    finally:
        _driver.require("cuEventDestroy_v2", event)


def _make_wait(waiting: list[int], awaited: int, event: c_void_p) -> None:
    """A wait is for the event's latest record, so one event serves them all."""
    _driver.require("cuEventRecord", event, c_void_p(awaited))
    for stream in waiting:
        _driver.require("cuStreamWaitEvent", c_void_p(stream), event, 0)


def is_capturing(stream: int) -> bool:
    # The legacy stream cannot be captured, and asking is an error while a blocking stream is.
    status = c_int()
    if stream != LEGACY:
        _driver.require("cuStreamIsCapturing", c_void_p(stream), byref(status))
    return status.value != 0


def _is_blocking(stream: int) -> bool:
    flags = c_uint()
    if stream != _PER_THREAD:
        _driver.require("cuStreamGetFlags", c_void_p(stream), byref(flags))
    return not flags.value & _NON_BLOCKING
