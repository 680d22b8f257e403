"""Where the arrays of a call lie on the GPU, and copies of them."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ._calls import call

# The values of gridtune_type, by the typestr of an array without its byte order. A complex number
# is two reals, and PyTorch and CuPy describe bfloat16 as two opaque bytes.
_NAMES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "V2", "f4", "f8", "e4m3", "e5m2")
_TYPES = {name: value for value, name in enumerate(_NAMES)}
_TYPES |= {"c4": _TYPES["f2"], "c8": _TYPES["f4"], "c16": _TYPES["f8"]}
_TORCH_TYPES = {"torch.bfloat16": "V2", "torch.float8_e4m3fn": "e4m3", "torch.float8_e5m2": "e5m2"}


class View(NamedTuple):
    """From the lowest address that an array reaches to its highest."""

    address: int
    bytes: int
    type: int  # a gridtune_type; bytes, if it has none of its own


def is_tensor(value: Any) -> bool:
    return (torch := sys.modules.get("torch")) is not None and isinstance(value, torch.Tensor)


def view_of(array: Any, whole: bool = False) -> View:
    """Of a PyTorch tensor or the CUDA Array Interface. `whole` takes all of a tensor's storage."""
    if not is_tensor(array):
        return view_of_interface(array.__cuda_array_interface__)
    kind = array.dtype
    width = kind.itemsize
    letter = "c" if kind.is_complex else "f" if kind.is_floating_point else "ui"[kind.is_signed]
    name = _TORCH_TYPES.get(str(kind), f"{letter}{width}")
    if whole:
        storage = array.untyped_storage()
        return _span(storage.data_ptr(), [storage.nbytes() // width], None, width, name)
    return _span(array.data_ptr(), array.shape, [s * width for s in array.stride()], width, name)


def view_of_interface(interface: dict[str, Any]) -> View:
    name = interface["typestr"][1:]
    width = int(name[1:].partition("[")[0])
    return _span(interface["data"][0], interface["shape"], interface.get("strides"), width, name)


def _span(
    address: int, shape: Sequence[int], strides: Sequence[int] | None, width: int, name: str
) -> View:
    kind = _TYPES.get(name, _TYPES["u1"])
    if strides is None or 0 in shape:
        return View(address, math.prod(shape) * width, kind)
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return View(address + sum(min(r, 0) for r in reaches), sum(map(abs, reaches)) + width, kind)


@contextlib.contextmanager
def snapshot(
    views: list[dict[str, Any]], stream: int, with_expected: bool = False
) -> Iterator[int]:
    """Copies the arrays, after the stream's work. Each view has the fields of a CallArray."""
    taken = call("take_snapshot", views=views, stream=stream, with_expected=with_expected)
    try:
        yield taken
    finally:
        call("drop_snapshot", snapshot=taken)


@contextlib.contextmanager
def restoring(arrays: Iterable[Any]) -> Iterator[None]:
    """Undoes whatever is written to these arrays meanwhile, and touches nothing between their
    elements. They are of PyTorch, CuPy or Numba."""
    # An array that is broadcast cannot be written to.
    copies = [
        (each, each.detach().clone() if is_tensor(each) else _copy(each))
        for each in arrays
        if not is_tensor(each) or each.is_contiguous() or 0 not in each.stride()
    ]
    try:
        yield
    finally:
        for each, contents in copies:
            assign(each, contents)


def _copy(array: Any) -> Any:
    return array.copy_to_host() if hasattr(array, "copy_to_host") else array.copy()


def assign(array: Any, values: Any) -> None:
    if hasattr(array, "copy_to_device"):
        array.copy_to_device(values)
    elif is_tensor(array):
        # A tensor's `data` has a version counter of its own, so autograd sees no change.
        with sys.modules["torch"].inference_mode():
            array.data.copy_(sys.modules["torch"].as_tensor(values))
    else:
        array[...] = values
