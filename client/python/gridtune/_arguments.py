"""Turns Python values into the bytes of a kernel's arguments, by the types of its manifest."""

import operator
import re
import struct
from collections.abc import Callable
from typing import Any

Packer = Callable[[Any], bytes]

# The struct module's letter for each type, which is also NumPy's.
_LETTERS = {
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I",
    "int64": "q", "uint64": "Q", "half": "e", "float": "f", "double": "d",
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I",
    "longlong": "q", "ulonglong": "Q",
}  # fmt: skip


def _lanes(name: str) -> tuple[str | None, int]:
    """The letter of a type such as "int32" or "float4", if it has one, and its lanes."""
    vector = None if name in _LETTERS else re.fullmatch(r"([a-z]+)(\d+)", name)
    return (_LETTERS.get(vector[1]), int(vector[2])) if vector else (_LETTERS.get(name), 1)


def _pointer_packer(letter: str | None) -> Packer:
    kind = "f" if letter and letter in "efd" else "iub"
    width = struct.calcsize(letter) if letter else 0

    def pack(value: Any) -> bytes:
        interface = getattr(value, "__cuda_array_interface__", None)
        if interface is None:
            if hasattr(value, "__array_interface__") and hasattr(value, "__len__"):
                raise TypeError("it is in the host's memory")
            return struct.pack("Q", 0 if value is None else operator.index(value))
        held = interface["typestr"]
        if letter and (held[1] not in kind or int(held[2:]) != width):
            raise TypeError(f"it holds {held}")
        if not _is_dense(interface["shape"], interface.get("strides"), int(held[2:])):
            raise TypeError("it is not contiguous")
        return struct.pack("Q", interface["data"][0])

    return pack


def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...] | None, step: int) -> bool:
    for extent, stride in zip(reversed(shape), reversed(strides or ()), strict=False):
        if extent > 1 and stride != step:
            return False
        step *= extent
    return True


def packer(name: str, size: int) -> Packer:
    """It raises TypeError, OverflowError or struct.error for a value that does not suit."""
    letter, lanes = _lanes(name.removesuffix("*"))
    if name.endswith("*"):
        return _pointer_packer(letter)
    if letter:
        layout = struct.Struct(f"{lanes}{letter}")
        return lambda value: layout.pack(value) if lanes == 1 else layout.pack(*value)

    def pack_bytes(value: Any) -> bytes:
        packed = memoryview(value).tobytes()
        if len(packed) != size:
            raise TypeError(f"it has {len(packed)} bytes, and not {size}")
        return packed

    return pack_bytes
