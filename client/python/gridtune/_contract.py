"""Declares a contract with the calls of contract.hpp. docs/contracts.md explains them."""

from __future__ import annotations

import ctypes
import enum
import math
import numbers
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace

from . import _abi
from ._formula import Formula, as_formula
from ._values import MAX_UINT32, Extents, extents, padded, text, whole

_MAX_UINT64 = 2**64 - 1


@dataclass(frozen=True)
class Axis:
    """How one axis of the size maps to threads. Begin with `per_thread()` or the like."""

    # In the order of gridtune_axis.
    _mapping: int
    _items: int
    _strided: bool = False
    _divides: bool = False
    _min: int = 0
    _max: int = 0
    _multiple: int = 0

    def grid_stride(self) -> Axis:
        """The kernel loops over this axis in strides of the grid, so the grid may be capped."""
        return replace(self, _strided=True)

    def block_divides(self) -> Axis:
        """The kernel has no bounds guard on this axis: work per block must divide the extent."""
        return replace(self, _divides=True)

    def at_least(self, n: int) -> Axis:
        return replace(self, _min=whole(n, "at_least", _MAX_UINT64))

    def at_most(self, n: int) -> Axis:
        return replace(self, _max=whole(n, "at_most", _MAX_UINT64))

    def multiple_of(self, n: int) -> Axis:
        return replace(self, _multiple=whole(n, "multiple_of", _MAX_UINT64))


def per_thread(items: int = 1) -> Axis:
    return Axis(_abi.PER_THREAD, whole(items, "items"))


def per_warp(items: int = 1) -> Axis:
    return Axis(_abi.PER_WARP, whole(items, "items"))


def per_block_row(items: int = 1) -> Axis:
    return Axis(_abi.PER_BLOCK_ROW, whole(items, "items"))


def per_block(items: int = 1) -> Axis:
    return Axis(_abi.PER_BLOCK, whole(items, "items"))


def unmapped(blocks: int = 1) -> Axis:
    return Axis(_abi.UNMAPPED, whole(blocks, "blocks"))


class Index(enum.Enum):
    """The type in which the kernel computes its indices and strides."""

    wide = 0
    int32 = 1
    uint32 = 2


@dataclass(frozen=True)
class Contract:
    """Each call returns a contract with one more promise in it. Begin with `contract(name)`."""

    name: str
    _struct: bytes = field(repr=False)  # a gridtune_contract without its name

    def work(self, *axes: Axis) -> Contract:
        """The size's axes, x first. Without this, there is one, with an item per thread."""
        if not 1 <= len(axes) <= 3 or not all(isinstance(axis, Axis) for axis in axes):
            raise TypeError("work() takes one to three axes, such as per_thread()")
        c = to_struct(self)
        c.dimensions = len(axes)
        for i, axis in enumerate(axes):
            c.axes[i] = astuple(axis.grid_stride() if c.axes[i].grid_stride else axis)
        return self._from(c)

    def grid_stride(self) -> Contract:
        """The kernel has a grid-stride loop on every mapped axis."""
        c = to_struct(self)
        for axis in c.axes:
            axis.grid_stride = 1
        return self._from(c)

    def block_x(self, min: int, max: int, multiple: int = 1) -> Contract:
        return self._with_side(0, min, max, multiple)

    def block_y(self, min: int, max: int, multiple: int = 1) -> Contract:
        return self._with_side(1, min, max, multiple)

    def block_z(self, min: int, max: int, multiple: int = 1) -> Contract:
        return self._with_side(2, min, max, multiple)

    def threads(self, min: int, max: int) -> Contract:
        return self._with(min_threads=whole(min, "threads"), max_threads=whole(max, "threads"))

    def whole_warps(self) -> Contract:
        return self._with_flag(_abi.WHOLE_WARPS)

    def powers_of_two(self) -> Contract:
        return self._with_flag(_abi.POWERS_OF_TWO)

    def blocks(self, allowed: Iterable[Extents]) -> Contract:
        """Only these blocks are allowed: `[128, 256]` or `[(32, 8), (16, 16)]`."""
        listed = tuple(_block(block) for block in allowed)
        if len(listed) > _abi.MAX_LISTED_BLOCKS:
            raise ValueError(f"a contract lists at most {_abi.MAX_LISTED_BLOCKS} blocks")
        return self._with(listed_blocks=(_abi.Dim3 * _abi.MAX_LISTED_BLOCKS)(*listed))

    def index(self, width: Index) -> Contract:
        return self._with(index_width=Index(width).value)

    def shared_bytes(self, formula: Formula | int) -> Contract:
        terms = [_abi.Term(*term) for term in as_formula(formula).terms]
        return self._with(shared_terms=(_abi.Term * _abi.MAX_TERMS)(*terms))

    def max_blocks(self, limit: int) -> Contract:
        """No launch has more blocks. Required when a buffer's length depends on the grid."""
        return self._with(block_limit=whole(limit, "max_blocks"))

    def bit_exact(self) -> Contract:
        """Only launches whose output is identical to the default's are served."""
        return self._with_flag(_abi.BIT_EXACT)

    def default_block(self, block: Extents) -> Contract:
        """The block that the application uses today, if it is not 256 threads (16x16, 8x8x4)."""
        c = to_struct(self)
        c.default_launch.block = _block(block)
        return self._from(c)

    def default_cap(self, x: int, y: int = 0, z: int = 0) -> Contract:
        """Today's grid is the exact one, but at most this."""
        return self._with_default_grid(_abi.GRID_STRIDE, 0, (x, y, z))

    def default_cap_per_sm(self, blocks_per_sm: float) -> Contract:
        return self._with_default_grid(_abi.GRID_STRIDE, blocks_per_sm, (0, 0, 0))

    def default_grid(self, x: int, y: int = 0, z: int = 0) -> Contract:
        """Today's grid is this, whatever the size."""
        return self._with_default_grid(_abi.FIXED_GRID, 0, (x, y, z))

    def default_grid_per_sm(self, blocks_per_sm: float) -> Contract:
        return self._with_default_grid(_abi.FIXED_GRID, blocks_per_sm, (0, 0, 0))

    def _from(self, c: _abi.Contract) -> Contract:
        return Contract(self.name, bytes(c))

    def _with(self, **fields: object) -> Contract:
        c = to_struct(self)
        for name, value in fields.items():
            setattr(c, name, value)
        return self._from(c)

    def _with_flag(self, flag: int) -> Contract:
        return self._with(flags=to_struct(self).flags | flag)

    def _with_side(self, axis: int, *bounds: int) -> Contract:
        c = to_struct(self)
        c.block_sides[axis] = extents(bounds, "a bound of the block", MAX_UINT32)
        return self._from(c)

    def _with_default_grid(self, strategy: int, per_sm: object, grid: Extents) -> Contract:
        if isinstance(per_sm, bool) or not isinstance(per_sm, numbers.Real):
            raise TypeError(f"blocks_per_sm must be a number, not {per_sm!r}")
        if not 0 <= float(per_sm) < math.inf:
            raise ValueError("blocks_per_sm must be finite and not negative")
        block = to_struct(self).default_launch.block
        policy = _abi.Policy(block, strategy, float(per_sm), extents(grid, "a grid", MAX_UINT32))
        return self._with(default_launch=policy)


def contract(name: str) -> Contract:
    """Put a data type or a mode that affects speed into the name: "gemv/half"."""
    plain = _abi.Contract(struct_size=ctypes.sizeof(_abi.Contract), dimensions=1)
    return Contract(text(name, "a kernel's name"), bytes(plain))


def to_struct(declared: Contract) -> _abi.Contract:
    """A fresh copy of the contract's C struct, without the name."""
    return _abi.Contract.from_buffer_copy(declared._struct)


def _block(block: Extents) -> _abi.Dim3:
    return _abi.Dim3(*padded(extents(block, "a block", MAX_UINT32, least=1)))
