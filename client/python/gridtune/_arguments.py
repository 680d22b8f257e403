"""Turns Python values into the bytes of a kernel's arguments, by the types of its manifest."""

import math
import operator
import re
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Interface = Mapping[str, Any]
# It is given a value and the value's CUDA Array Interface, if the argument is a pointer.
Packer = Callable[[Any, Interface | None], bytes]


class _Scalar(NamedTuple):
    in_vector: str  # what the names of its vectors begin with
    letter: str  # the struct module's
    arrays: tuple[str, ...]  # the typestr of an array of it, without the byte order


# PyTorch and CuPy describe bfloat16 as two opaque bytes. Programs that have no such type hold its
# bits as uint16. A manifest's bool is uint8.
_SCALARS = {
    "int8": _Scalar("char", "b", ("i1", "b1")),
    "uint8": _Scalar("uchar", "B", ("u1", "b1")),
    "int16": _Scalar("short", "h", ("i2",)),
    "uint16": _Scalar("ushort", "H", ("u2",)),
    "int32": _Scalar("int", "i", ("i4",)),
    "uint32": _Scalar("uint", "I", ("u4",)),
    "int64": _Scalar("longlong", "q", ("i8",)),
    "uint64": _Scalar("ulonglong", "Q", ("u8",)),
    "half": _Scalar("half", "e", ("f2",)),
    "bfloat16": _Scalar("bfloat16", "H", ("V2", "u2")),
    "float": _Scalar("float", "f", ("f4",)),
    "double": _Scalar("double", "d", ("f8",)),
}
# Arrays whose one element is a whole vector.
_VECTOR_ARRAYS = {"float2": ("c8",), "double2": ("c16",), "bfloat162": ("V4", "u4")}
# No array interface has a type for 8-bit floats, so programs hold their bits as bytes.
_FLOAT8_ARRAYS = ("V1", "u1")


def _lanes(name: str) -> tuple[_Scalar | None, int]:
    """The scalar of a type such as "int32" or "float4", if it has one, and its lanes."""
    if name in _SCALARS:
        return _SCALARS[name], 1
    for scalar in _SCALARS.values():
        if vector := re.fullmatch(scalar.in_vector + r"(\d+)", name):
            return scalar, int(vector[1])
    return None, 1


def _pointer_packer(arrays: tuple[str, ...]) -> Packer:
    def pack(value: Any, interface: Interface | None) -> bytes:
        if interface is None:
            return struct.pack("Q", _address(value))
        held = interface["typestr"]
        if held[0] == ">" or (arrays and held[1:] not in arrays):
            raise TypeError(f"it holds {'bfloat16' if held == '<V2' else held}")
        if not _is_dense(interface["shape"], interface.get("strides"), int(held[2:])):
            raise TypeError("it is not contiguous")
        if interface.get("mask") is not None:
            raise TypeError("it has a mask")
        return struct.pack("Q", interface["data"][0])

    return pack


def _address(value: Any) -> int:
    # An array of one integer on the host would pass for that integer.
    if hasattr(value, "__len__") and hasattr(value, "dtype"):
        raise TypeError("it is in the host's memory")
    return 0 if value is None else operator.index(value)


def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...] | None, step: int) -> bool:
    for extent, stride in zip(reversed(shape), reversed(strides or ()), strict=False):
        if extent > 1 and stride != step:
            return 0 in shape
        step *= extent
    return True


def _bfloat16_bits(value: Any) -> int:
    """Rounds to the nearest, with ties to even. Going through float32 would round twice."""
    (number,) = struct.unpack("d", struct.pack("d", value))
    if math.isfinite(number):
        # It has 8 digits, and fewer below 2**-126.
        last_place = max(math.frexp(number)[1], -125) - 8
        rounded = math.ldexp(round(math.ldexp(number, -last_place)), last_place)
        if abs(rounded) >= 2.0**128:
            raise OverflowError(f"{value} is too large for it")
        number = math.copysign(rounded, number)
    return int.from_bytes(struct.pack("<f", number)[2:], "little")


def _raw_bits(value: Any, size: int) -> bytes | None:
    """The bytes of a value that has `size` of them, as bytes or as unsigned integers."""
    try:
        view = memoryview(value)
    except (TypeError, ValueError, BufferError):
        return None
    return view.tobytes() if view.nbytes == size and view.format[-1] in "BHI" else None


def _number_packer(scalar: _Scalar, lanes: int) -> Packer:
    layout = struct.Struct(f"<{lanes}{scalar.letter}")

    def pack(value: Any, _: Interface | None) -> bytes:
        return layout.pack(value) if lanes == 1 else layout.pack(*value)

    def pack_bfloat16(value: Any, _: Interface | None) -> bytes:
        return _raw_bits(value, layout.size) or layout.pack(
            *map(_bfloat16_bits, [value] if lanes == 1 else value)
        )

    return pack_bfloat16 if scalar is _SCALARS["bfloat16"] else pack


def packer(name: str, size: int) -> Packer:
    """The packer raises TypeError, OverflowError or struct.error for an unsuitable value."""
    element = name.removesuffix("*")
    scalar, lanes = _lanes(element)
    if name.startswith("float8_") and name.endswith("*"):
        return _pointer_packer(_FLOAT8_ARRAYS)
    if name.endswith("*"):
        return _pointer_packer(scalar.arrays + _VECTOR_ARRAYS.get(element, ()) if scalar else ())
    if scalar:
        return _number_packer(scalar, lanes)

    def pack_bytes(value: Any, _: Interface | None) -> bytes:
        packed = memoryview(value).tobytes()
        if len(packed) != size:
            raise TypeError(f"it has {len(packed)} bytes, and not {size}")
        return packed

    return pack_bytes
