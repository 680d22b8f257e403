"""Puts NumPy arrays on the GPU for a launch, and finds the streams of those that are there."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import _driver, _streams
from ._arrays import is_tensor, view_of_interface


class Staged:
    """A NumPy array's copy on the GPU, with the same strides."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self._span = view_of_interface(array.__array_interface__)
        self._offset = array.ctypes.data - self._span.address
        self._bytes = ctypes.c_size_t(self._span.bytes)
        self.address = ctypes.c_uint64()
        _driver.require(
            "cuMemAlloc_v2", ctypes.byref(self.address), ctypes.c_size_t(self._span.bytes or 1)
        )
        data = (self.address.value + self._offset, False)
        self.__cuda_array_interface__ = array.__array_interface__ | {"data": data}

    def upload(self, values: Any = None) -> None:
        """The array's own contents, or else `values`."""
        source = self._span.address
        if values is not None:
            span, window = self._like_span()
            ctypes.memmove(span.ctypes.data, source, self._span.bytes)
            window[...], source = values, span.ctypes.data
        _driver.require("cuMemcpyHtoD_v2", self.address, ctypes.c_void_p(source), self._bytes)
        # A copy from pageable memory may still be under way, and other streams do not wait for it.
        _driver.require("cuStreamSynchronize", None)

    def download(self) -> None:
        if not self.array.flags.writeable:
            raise ValueError("the kernel writes to an array that is read-only")
        span, window = (self.array, None) if self.array.flags.forc else self._like_span()
        target = ctypes.c_void_p(span.ctypes.data)
        _driver.require("cuMemcpyDtoH_v2", target, self.address, self._bytes)
        if window is not None:
            self.array[...] = window

    def _like_span(self) -> tuple[Any, Any]:
        """New bytes, and the elements among them."""
        numpy, own = sys.modules["numpy"], self.array
        span = numpy.empty(self._span.bytes, numpy.uint8)
        return span, numpy.ndarray(own.shape, own.dtype, span, self._offset, own.strides)


def is_array(value: Any) -> bool:
    return is_tensor(value) or hasattr(value, "__cuda_array_interface__")


def _on_host(value: Any) -> Any:
    if is_tensor(value):
        return None if value.is_cuda else value.detach().numpy()
    numpy = sys.modules.get("numpy")
    return value if numpy and isinstance(value, numpy.ndarray) else None


@contextlib.contextmanager
def on_gpu(arguments: Sequence[Any]) -> Iterator[list[Any]]:
    """The arguments, with a `Staged` in the place of each array on the host."""
    hosted = {id(each): array for each in arguments if (array := _on_host(each)) is not None}
    for one, other in itertools.combinations(hosted.values(), 2):
        if sys.modules["numpy"].shares_memory(one, other):
            raise ValueError("two arrays on the host overlap; copy them to the GPU yourself")
    staged: dict[int, Staged] = {}
    try:
        for key, array in hosted.items():
            staged[key] = Staged(array)
            staged[key].upload()
        yield [
            staged.get(id(each))
            or (each.detach() if is_tensor(each) and each.requires_grad else each)
            for each in arguments
        ]
    finally:
        for each in staged.values():
            _driver.require("cuMemFree_v2", each.address)


def streams_of(arguments: Sequence[Any]) -> list[int]:
    """Those that the arrays are used on, as `_streams.launch_in_order` takes them."""
    found = [
        _streams.stream_of(each, {} if is_tensor(each) else each.__cuda_array_interface__)
        for each in arguments
        if is_array(each)
    ]
    return [each or _streams.LEGACY for each in found] or [_streams.LEGACY]
