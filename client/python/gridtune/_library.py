"""Loads libgridtune on first use, and turns its statuses into exceptions."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_int, c_uint64, c_void_p
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from . import _abi
from ._errors import ContractError, CudaError, Error, NotTunedError, RefusedError

PACKAGE = Path(__file__).parent
# The extension module, which is missing if the package was built without Python's headers.
native: Any = find_spec("._native", __package__) and import_module("._native", __package__)

_ERRORS = {
    _abi.INVALID_CONTRACT: ContractError,
    _abi.REFUSED: RefusedError,
    _abi.NOT_TUNED: NotTunedError,
    _abi.CUDA_ERROR: CudaError,
}


class Library:
    def __init__(self, path: str) -> None:
        loaded = ctypes.CDLL(path)

        def bind(name: str, result: Any, *parameters: Any, kind: Any = ctypes.CFUNCTYPE) -> Any:
            return kind(result, *parameters)((f"gridtune_{name}", loaded))

        sized = (c_void_p, c_uint64, c_uint64, c_uint64)
        self.open = bind(
            "open", c_int, POINTER(_abi.Contract), POINTER(_abi.Options), POINTER(c_void_p)
        )
        self.open_by_name = bind(
            "open_by_name", c_int, c_char_p, POINTER(_abi.Options), POINTER(c_void_p)
        )
        self.close = bind("close", None, c_void_p)
        # It keeps the GIL: winning that back from a busy thread takes milliseconds.
        self.query = bind("query", c_int, *sized, POINTER(_abi.Answer), kind=ctypes.PYFUNCTYPE)
        self.query_variant = bind(
            "query_variant",
            c_int,
            *sized,
            POINTER(_abi.Answer),
            POINTER(c_void_p),
            kind=ctypes.PYFUNCTYPE,
        )
        self.load_variant = bind("load_variant", c_int, c_void_p, c_void_p, POINTER(c_void_p))
        self.launch_variant = bind(
            "launch_variant", c_int, c_void_p, c_void_p, POINTER(_abi.Launch), c_void_p, c_void_p
        )
        self.set_variable = bind("set_variable", c_int, c_void_p, c_char_p, c_char_p, c_uint64)
        self.max_grid = bind("max_grid", c_int, *sized, POINTER(c_uint64))
        self.freeze = bind("freeze", c_int, c_void_p, c_int)
        self.explain = bind("explain", c_char_p, c_void_p)
        self.last_error = bind("last_error", c_char_p)
        self.version = bind("version", c_char_p)

    def check(self, status: int) -> None:
        if status != 0:
            raise _ERRORS.get(status, Error)(self.last_error().decode(errors="replace"))


@functools.cache
def library() -> Library:
    bundled = PACKAGE / "libgridtune.so"
    usual = str(bundled) if bundled.exists() else "libgridtune.so.0"
    try:
        return Library(os.environ.get("GRIDTUNE_LIBRARY") or usual)
    except (OSError, AttributeError) as error:
        raise Error(
            f"cannot load libgridtune ({error}); install the package with pip, "
            "or set GRIDTUNE_LIBRARY to the library's path"
        ) from None


def what_is_missing() -> str:
    """Why this installation of the package cannot tune, and the remedy."""
    note = PACKAGE / "missing.txt"
    return note.read_text().strip() if note.exists() else "install the package with pip"


def library_version() -> str:
    """The version of the libgridtune in use."""
    return str(library().version().decode())
