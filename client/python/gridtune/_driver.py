"""The few calls that the package makes to the CUDA driver. None creates a context."""

import ctypes
import functools
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

from ._errors import CudaError

# The shared bytes that a kernel may use without opting in.
PLAIN_SHARED_BYTES = 48 * 1024

# The values of cuda.h, which the driver's ABI fixes.
_SM_COUNT, _COMPUTE_MAJOR, _COMPUTE_MINOR, _MAX_SHARED_OPT_IN = 16, 75, 76, 97
MAX_THREADS, STATIC_SHARED_BYTES, _MAX_DYNAMIC_SHARED_BYTES = 0, 1, 8
_MEMORY_TYPE, _IS_MANAGED, _DEVICE_ORDINAL = 2, 8, 9
_DEVICE_MEMORY = 2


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
def get_device() -> Any:
    """cuCtxGetDevice, which is part of every query and so keeps the GIL."""
    driver = _driver()
    return driver and ctypes.PYFUNCTYPE(c_int, ctypes.POINTER(c_int))(("cuCtxGetDevice", driver))


def address_of(function: str) -> int:
    driver = _driver()
    return (driver and ctypes.cast(getattr(driver, function), ctypes.c_void_p).value) or 0


def current_ordinal() -> int:
    """As in libgridtune, a thread without a context is on device 0."""
    function = get_device()
    ordinal = c_int()
    return ordinal.value if function and function(ordinal) == 0 else 0


def require(function: str, *arguments: Any) -> None:
    driver = _driver()
    if driver is None:
        raise CudaError("no NVIDIA driver is installed")
    if status := getattr(driver, function)(*arguments):
        text = c_char_p()
        driver.cuGetErrorString(status, byref(text))
        raise CudaError(f"{function} failed: {text.value.decode() if text.value else status}")


_POINTER_ATTRIBUTES = (c_int * 3)(_MEMORY_TYPE, _IS_MANAGED, _DEVICE_ORDINAL)


def ordinal_of_memory(address: int) -> int | None:
    """The device that memory belongs to. Managed memory and the host's belong to none."""
    values = (c_int * 3)()
    first = ctypes.addressof(values)
    places = (c_void_p * 3)(first, first + 4, first + 8)
    require("cuPointerGetAttributes", 3, _POINTER_ATTRIBUTES, places, c_uint64(address))
    kind, is_managed, ordinal = values
    return ordinal if kind == _DEVICE_MEMORY and not is_managed else None


def require_on_current_device(address: int, what: str) -> None:
    own = current_ordinal()
    if address and (found := ordinal_of_memory(address)) not in (None, own):
        raise ValueError(f"{what} is on device {found}, and the kernel on {own}")


def has_context() -> bool:
    function = get_device()
    return bool(function and function(c_int()) == 0)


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
