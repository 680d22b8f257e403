"""The few questions that the package puts to the CUDA driver. None creates a context."""

import ctypes
import functools
from ctypes import byref, c_int, c_void_p
from dataclasses import dataclass
from typing import Any

from ._errors import CudaError

# What a kernel may use without opting in.
PLAIN_SHARED_BYTES = 48 * 1024

# The values of cuda.h, which the driver's ABI fixes.
_SM_COUNT, _COMPUTE_MAJOR, _COMPUTE_MINOR, _MAX_SHARED_OPT_IN = 16, 75, 76, 97
MAX_THREADS, STATIC_SHARED_BYTES, _MAX_DYNAMIC_SHARED_BYTES = 0, 1, 8


@dataclass(frozen=True)
class Device:
    """A model of GPU. `max_shared_bytes` is per block, after the opt-in."""

    name: str
    compute_major: int
    compute_minor: int
    sm_count: int
    max_shared_bytes: int = PLAIN_SHARED_BYTES


@functools.cache
def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


@functools.cache
def _get_device() -> Any:
    """cuCtxGetDevice, which is part of every query and so keeps the GIL."""
    driver = _driver()
    return driver and ctypes.PYFUNCTYPE(c_int, ctypes.POINTER(c_int))(("cuCtxGetDevice", driver))


def current_ordinal() -> int:
    """As in libgridtune, a thread without a context is on device 0."""
    get_device = _get_device()
    ordinal = c_int()
    return ordinal.value if get_device and get_device(ordinal) == 0 else 0


def current_device() -> Device | None:
    driver = _driver()
    name = ctypes.create_string_buffer(256)
    ordinal = current_ordinal()
    if not driver or driver.cuInit(0) or driver.cuDeviceGetName(name, len(name) - 1, ordinal):
        return None
    values = []
    for which in (_COMPUTE_MAJOR, _COMPUTE_MINOR, _SM_COUNT, _MAX_SHARED_OPT_IN):
        value = c_int()
        if driver.cuDeviceGetAttribute(byref(value), which, ordinal):
            return None
        values.append(value.value)
    return Device(name.value.decode(), *values)


def function_attribute(function: int, which: int, kernel: str) -> int:
    driver = _driver()
    value = c_int()
    if not driver or driver.cuFuncGetAttribute(byref(value), which, c_void_p(function)):
        raise CudaError(f"{kernel}: the function is no CUfunction of the current context")
    return value.value


def allow_dynamic_shared_bytes(function: int, limit: int) -> bool:
    driver = _driver()
    return driver is not None and not driver.cuFuncSetAttribute(
        c_void_p(function), _MAX_DYNAMIC_SHARED_BYTES, limit
    )
