"""CUDA source, CuPy kernels and Numba kernels, as code that gridtune can record and launch."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import re
import struct
import sys
import tempfile
import threading
import types
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from . import _driver
from ._builds import Build, Code, code_of, record
from ._calls import call
from ._errors import TuningError
from ._handle import Launch
from ._library import PACKAGE
from ._staging import is_array

_KERNEL = re.compile(r"__global__\s+(?:(?:__\w+__\s*\([^)]*\)|\w+)\s+)+?(?!__\w+__\s*\()(\w+)\s*\(")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_REALS = {2: "e", 4: "f", 8: "d"}
_patching_cupy = threading.Lock()


class Executable(Protocol):
    def build(self, launch: Launch, arguments: Sequence[Any]) -> Build:
        """Records a launch."""

    def launch(self, launch: Launch, stream: int, arguments: Sequence[Any]) -> None: ...

    def packed(self, arguments: Sequence[Any], code: Code) -> list[bytes]:
        """The bytes of each parameter of its build's code."""


class Function:
    """A CUfunction, whose arguments are packed by the types in its PTX."""

    def __init__(self, name: str, handle: int, code: Code, owner: object) -> None:
        if not code.ptx:
            raise TuningError(f"the PTX of {name} is not at hand")
        self._name, self._code, self._owner = name, code, owner
        self.handle = handle

    def build(self, launch: Launch, arguments: Sequence[Any]) -> Build:
        fields = record(lambda stream: self.launch(launch, stream, arguments), self._code.variables)
        assert fields
        return Build(self._code, fields)

    def launch(self, launch: Launch, stream: int, arguments: Sequence[Any]) -> None:
        launch_function(self.handle, launch, stream, self.packed(arguments, self._code))

    def packed(self, arguments: Sequence[Any], code: Code) -> list[bytes]:
        return _all_packed(self._name, arguments, code)


def launch_function(handle: int, launch: Launch, stream: int, packed: list[bytes]) -> None:
    pointers = (ctypes.c_char_p * len(packed))(*packed)
    shape = (*launch.grid, *launch.block, launch.shared_bytes)
    function, on = ctypes.c_void_p(handle), ctypes.c_void_p(stream)
    _driver.require("cuLaunchKernel", function, *shape, on, pointers, None)


def _all_packed(name: str, arguments: Sequence[Any], code: Code) -> list[bytes]:
    parameters = code.parameters
    if len(arguments) != len(parameters):
        raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
    packed = []
    for position, (value, parameter) in enumerate(zip(arguments, parameters, strict=True), 1):
        try:
            packed.append(_packed(value, parameter["bytes"], parameter["kind"]))
        except (TypeError, OverflowError, struct.error) as error:
            raise TypeError(f"{name}: argument {position} does not fit: {error}") from None
    return packed


def _packed(value: Any, width: int, kind: str) -> bytes:
    if type(value) in (int, bool) and kind != "real" and (kind == "integer" or width == 1):
        return int(value).to_bytes(width, "little", signed=value < 0)
    if type(value) in (int, float) and kind == "real":
        return struct.pack(_REALS[width], value)
    if type(value) in (int, bool, float):
        expected = "an integer" if kind == "integer" else "of a type that its PTX does not tell"
        raise TypeError(f"the parameter is {expected}; pass a NumPy scalar, such as numpy.int32(n)")
    if value is None or hasattr(value, "data_ptr"):
        packed = struct.pack("Q", 0 if value is None else value.data_ptr())
    elif interface := getattr(value, "__cuda_array_interface__", None):
        packed = struct.pack("Q", interface["data"][0])
    else:
        packed = value.tobytes() if hasattr(value, "dtype") else memoryview(value).tobytes()
        letter = getattr(getattr(value, "dtype", None), "kind", "")
        if letter in ("i", "u") and kind == "real":
            raise TypeError(f"it is a {value.dtype}, and the parameter is a float")
        if letter == "f" and kind == "integer" and width > 2:  # PTX has no type for a half.
            raise TypeError(f"it is a {value.dtype}, and the parameter is an integer or a pointer")
    if len(packed) != width:
        raise TypeError(f"it has {len(packed)} bytes, and the parameter has {width}")
    return packed


def not_a_kernel(given: Any) -> TypeError:
    return TypeError(
        f"kernel is CUDA source, its path, a CuPy RawKernel or a Numba kernel, not {given!r}"
    )


def sole_kernel(source: str) -> str:
    names = list(dict.fromkeys(_KERNEL.findall(_COMMENT.sub(" ", source))))
    if len(names) != 1:
        found = f"the kernels {', '.join(names)}" if names else "no __global__ function in sight"
        raise ValueError(f"the source has {found}; say which to tune with name=")
    return str(names[0])


def compile_source(
    source: str | os.PathLike[str],
    name: str,
    options: Sequence[str],
    parameters: Mapping[str, Any],
    architecture: int,
) -> tuple[Code, str]:
    """Through a manifest, so that headers, options and parameters work as they do there. Returns
    the code and its symbol. It needs no context, and so runs on any thread."""
    with tempfile.TemporaryDirectory(prefix="gridtune-") as folder:
        file = Path(folder, "kernel.cu") if isinstance(source, str) else Path(source).absolute()
        if isinstance(source, str):
            file.write_text(source, encoding="utf-8")
        text = functools.partial(json.dumps, ensure_ascii=False)
        absolute = [
            f"-I{os.path.abspath(each[2:])}" if each.startswith("-I") and each[2:] else each
            for each in options
        ]
        lines = [
            f"source = {text(file.name if isinstance(source, str) else str(file))}",
            f"kernel = {text(name)}",
            f"options = {text(absolute)}",
            "sizes = [1]",
            "arguments = []",
            "[parameters]",
            *(f"{text(key)} = [{text(value)}]" for key, value in parameters.items()),
        ]
        manifest = Path(folder, "tune.toml")
        manifest.write_text("\n".join(lines), encoding="utf-8")
        folders = [os.getcwd(), str(PACKAGE / "include")]
        made = call(
            "compile_source", path=str(manifest), folders=folders, architecture=architecture
        )
    return code_of(
        bytes.fromhex(made["cubin"]), made["ptx"], made["symbol"], has_variables=True
    ), made["symbol"]


class _Module:
    def __init__(self, cubin: bytes) -> None:
        self.handle = ctypes.c_void_p()
        _driver.require("cuModuleLoadData", ctypes.byref(self.handle), cubin)


def load(name: str, code: Code, symbol: str, variables: Mapping[str, Any]) -> Function:
    """The module is never unloaded, since a graph may still launch it."""
    if unset := [each for each in code.variables if each not in variables]:
        raise ValueError(f"{name} reads the variable {unset[0]}; give its contents in variables=")
    module, function = _Module(code.cubin), ctypes.c_void_p()
    _driver.require("cuModuleGetFunction", ctypes.byref(function), module.handle, symbol.encode())
    for variable in code.variables:
        address, length = ctypes.c_uint64(), ctypes.c_size_t()
        _driver.require(
            "cuModuleGetGlobal_v2",
            ctypes.byref(address),
            ctypes.byref(length),
            module.handle,
            variable.encode(),
        )
        contents = memoryview(variables[variable]).tobytes()
        if len(contents) > length.value:
            raise ValueError(f"{variable} has {length.value} bytes, and is given {len(contents)}")
        _driver.require("cuMemcpyHtoD_v2", address, contents, ctypes.c_size_t(len(contents)))
    return Function(name, function.value or 0, code, module)


def is_cupy_kernel(kernel: Any) -> bool:
    return (cupy := sys.modules.get("cupy")) is not None and isinstance(kernel, cupy.RawKernel)


def cupy_function(kernel: Any, parameters: Mapping[str, Any]) -> Function:
    """CuPy keeps no cubin, so it compiles the kernel once more while gridtune looks on. Line
    information adds the PTX to that cubin, and changes none of its machine code."""
    cupy = sys.modules["cupy"]
    if kernel.enable_cooperative_groups or not kernel.code:
        raise TuningError(
            f"{kernel.name} is cooperative or was loaded from a file, and cannot be tuned"
        )
    if parameters:
        macros = (
            f"-D{name}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in parameters.items()
        )
        kernel = cupy.RawKernel(
            kernel.code, kernel.name, (*kernel.options, *macros), kernel.backend
        )
    cubins: list[bytes] = []

    compiler, thread = cupy.cuda.compiler, threading.get_ident()

    def watched_module() -> Any:
        if threading.get_ident() != thread:
            return real.Module()
        module = types.SimpleNamespace(load=cubins.append, mapping={})
        module._set_mapping = lambda names: module.mapping.update(names or {})
        return module

    with _patching_cupy:
        real = compiler.function
        compiler.function = types.SimpleNamespace(Module=watched_module, LinkState=real.LinkState)
        try:
            cupy._core.core.compile_with_cache(
                kernel.code,
                (*kernel.options, "-lineinfo"),
                prepend_cupy_headers=False,
                backend=kernel.backend,
                name_expressions=_template_instance(kernel.name),
            )
        except TypeError:
            if not cubins:  # Otherwise CuPy has only refused the stand-in for its module.
                raise
        finally:
            compiler.function = real
    # CuPy takes the last byte of NVRTC's cubin, which is zero, for the end of a string.
    code = code_of(cubins[-1] + b"\0", "", kernel.name, has_variables=True, options=kernel.options)
    return Function(kernel.name, kernel.kernel.ptr, code, kernel)


def _template_instance(symbol: str) -> tuple[str] | None:
    """Only an instance's demangled name starts with its return type."""
    found = re.match(r"void (.*?>)\(", call("demangle", symbol=symbol))
    return (found[1],) if found else None


def is_numba_kernel(kernel: Any) -> bool:
    return hasattr(kernel, "overloads") and hasattr(kernel, "forall")


class NumbaKernel:
    """Numba compiles it for the arguments' types, and launches it."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._cuda = sys.modules["numba.cuda"]
        self._codes: dict[str, Code] = {}

    def build(self, launch: Launch, arguments: Sequence[Any]) -> Build:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*under-utilization")
            fields = record(lambda stream: self.launch(launch, stream, arguments), [])
        assert fields
        symbol = fields["function"]["symbol"]
        if symbol not in self._codes:
            compiled = next(
                each for each in self._kernel.overloads.values() if each.entry_name == symbol
            )
            if compiled.cooperative:
                raise TuningError(f"{self._kernel.__name__} is cooperative, and cannot be tuned")
            library = compiled.library
            cubin = library.get_cubin()
            ptx = (
                library.get_lto_ptx() if getattr(library, "_lto", False) else library.get_asm_str()
            )
            self._codes[symbol] = code_of(
                bytes(getattr(cubin, "code", cubin)), ptx.rstrip("\0"), symbol
            )
        return Build(self._codes[symbol], fields)

    def launch(self, launch: Launch, stream: int, arguments: Sequence[Any]) -> None:
        cuda = self._cuda
        # The streams are in order already, and Numba's own waiting would break a graph's capture.
        own = (
            cuda.as_cuda_array(each, sync=False) if is_array(each) else each for each in arguments
        )
        self._kernel[launch.grid, launch.block, cuda.external_stream(stream), launch.shared_bytes](
            *own
        )

    def packed(self, arguments: Sequence[Any], code: Code) -> list[bytes]:
        """An array is two null pointers, its count, item size, address, shape and strides."""
        if self._kernel.targetoptions.get("debug"):
            raise TypeError("only Numba's own launch reports the kernel's exceptions")
        flat: list[Any] = []
        for each in arguments:
            if is_array(each):
                array = self._cuda.as_cuda_array(each, sync=False)
                flat += (None, None, int(array.size), array.dtype.itemsize, each)
                flat += map(int, (*array.shape, *array.strides))
            else:
                flat.append(each)
        return _all_packed(self._kernel.__name__, flat, code)
