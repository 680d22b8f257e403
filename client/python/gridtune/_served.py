"""A kernel that was tuned from a manifest, launched from the cubin that gridtune serves."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from . import _abi, _driver, _streams
from ._arguments import Interface, packer
from ._driver import Device
from ._handle import Handle, Launch, launch_of
from ._library import library
from ._values import (
    MAX_EXTENT,
    Extents,
    ParameterValue,
    extents,
    padded,
    parameter_value,
    table_path,
    text,
)


class _Variant:
    """What a gridtune_variant says, read once. It keeps its handle open."""

    def __init__(self, handle: Handle, address: int) -> None:
        view = _abi.Variant.from_address(address)
        self.handle = handle
        self.address = address
        self.parameters = MappingProxyType(
            {
                p.name.decode(): parameter_value(p.value.decode())
                for p in view.parameters[: view.parameter_count]
            }
        )
        arguments = view.arguments[: view.argument_count]
        self.types: list[str] = [each.type.decode() for each in arguments]
        self.packers = [packer(each.type.decode(), each.bytes) for each in arguments]

    def load(self) -> None:
        """It also makes the kernel's context current, on a thread that has none."""
        loaded = library()
        loaded.check(loaded.load_variant(self.handle.pointer, self.address, ctypes.c_void_p()))


@dataclass(frozen=True)
class Choice:
    """A launch, with the values of the parameters that it is for."""

    launch: Launch
    parameters: Mapping[str, ParameterValue]
    _variant: _Variant = field(repr=False, compare=False)


class ServedKernel:
    """For the device that is current when it is made. It needs no source and no compiler.

    Raises NotTunedError unless the kernel has been tuned on that model. `device` and `table`
    replace the current GPU and the usual tables.
    """

    def __init__(
        self,
        name: str,
        *,
        device: Device | None = None,
        table: str | os.PathLike[str] | None = None,
    ) -> None:
        self._name = text(name, "a kernel's name")
        self._handle = Handle(name, device=device, table=table_path(table))
        self._library = library()
        self._variants: dict[int, _Variant] = {}
        self._last_off_legacy: _Variant | None = None  # launched on another stream

    def query(self, size: Extents) -> Choice:
        """Loads nothing, so a program that compiles its own variants needs no more than this."""
        answer = _abi.Answer()
        found = ctypes.c_void_p()
        axes = padded(extents(size, "a size", MAX_EXTENT))
        self._library.check(self._library.query_variant(self._handle.pointer, *axes, answer, found))
        address = found.value or 0
        variant = self._variants.get(address) or self._variants.setdefault(
            address, _Variant(self._handle, address)
        )
        return Choice(launch_of(answer), variant.parameters, variant)

    def launch(self, size: Extents, *arguments: Any, stream: Any = None) -> Choice:
        """Launches the kernel, unless there is no work.

        A pointer is an array of CuPy, PyTorch or Numba, or an address. A struct is bytes. `stream`
        is one of those libraries' streams, or its address; without it, the arrays' own is used.
        Either way, the launch is in order with the work on the arrays' streams.
        """
        choice = self.query(size)
        self.launch_with(choice, *arguments, stream=stream)
        return choice

    def launch_with(self, choice: Choice, *arguments: Any, stream: Any = None) -> None:
        """Launches with a choice that you hold, for arguments that are computed from it."""
        variant = choice._variant
        packed, arrays = self._pack(variant, arguments)
        if choice.launch.empty:
            return
        variant.load()
        self._check_devices(arrays)
        launch = _abi.Launch(choice.launch.grid, choice.launch.block, choice.launch.shared_bytes)
        pointers = (ctypes.c_char_p * len(packed))(*packed)

        def launch_on(chosen: int) -> None:
            if chosen != _streams.LEGACY:
                self._last_off_legacy = variant
            self._library.check(
                self._library.launch_variant(
                    variant.handle.pointer, variant.address, launch, chosen, pointers
                )
            )

        given = None if stream is None else _streams.handle_of(stream)
        named = [_streams.stream_of(arguments[i], interface) for i, interface in arrays.items()]
        used = [each or _streams.LEGACY for each in named]
        if given is None and (
            not named or None in named or _has_addresses(variant, arguments, arrays)
        ):
            used += _streams.current_streams()
        _streams.launch_in_order(launch_on, given, used)

    def _pack(
        self, variant: _Variant, arguments: tuple[Any, ...]
    ) -> tuple[list[bytes], dict[int, Interface]]:
        """The arguments' bytes, and the interfaces of the arrays among them, by position."""
        if len(arguments) != len(variant.packers):
            raise TypeError(
                f"{self._name} takes {len(variant.packers)} arguments, not {len(arguments)}"
            )
        packed = []
        arrays = {}
        for i, (kind, value) in enumerate(zip(variant.types, arguments, strict=True)):
            try:
                if kind[-1] == "*" and (found := getattr(value, "__cuda_array_interface__", None)):
                    arrays[i] = found
                packed.append(variant.packers[i](value, arrays.get(i)))
            except (TypeError, OverflowError, struct.error) as error:
                raise TypeError(
                    f"{self._name}: argument {i + 1} must be {kind}, but {error}"
                ) from None
        return packed, arrays

    def _check_devices(self, arrays: dict[int, Interface]) -> None:
        for i, interface in arrays.items():
            what = f"{self._name}: argument {i + 1}"
            _driver.require_on_current_device(interface["data"][0], what)

    def set_variable(self, name: str, value: Any) -> None:
        """Sets a __constant__ or __device__ variable from bytes or a NumPy array.

        It waits for the kernel's earlier launches, on whichever streams they are.
        """
        data = memoryview(value).tobytes()
        encoded = text(name, "a variable's name").encode()
        # libgridtune waits for the legacy stream alone. The others may have been destroyed since.
        if variant := self._last_off_legacy:
            self._last_off_legacy = None
            variant.load()
            _driver.require("cuCtxSynchronize")
        self._library.check(
            self._library.set_variable(self._handle.pointer, encoded, data, len(data))
        )

    def freeze(self, frozen: bool = True) -> None:
        """Stops or resumes taking new winners."""
        self._handle.freeze(bool(frozen))

    def explain(self) -> str:
        """Why only the default is served, or "" if some winner is."""
        return self._handle.explain()


def _has_addresses(
    variant: _Variant, arguments: tuple[Any, ...], arrays: dict[int, Interface]
) -> bool:
    """Whether the kernel may reach memory that no array describes."""
    return any(
        kind == "struct" or (kind[-1] == "*" and i not in arrays and arguments[i] is not None)
        for i, kind in enumerate(variant.types)
    )
