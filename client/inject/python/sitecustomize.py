"""Makes CuPy and Numba keep a kernel's PTX, under `gridtune record` and `gridtune run`.

Both give the driver only machine code, and a proof needs PTX. A cubin that is compiled with line
information holds the PTX that it was assembled from, and its machine code is the same.

This folder comes first in PYTHONPATH, so Python imports this file when it starts.
"""

from __future__ import annotations

import os
import sys

# The program may have modules of its own with these names, so none is imported before it starts.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def _change_argument(owner: Any, name: str, parameter: str, change: Callable[[Any], Any]) -> None:
    """Does nothing in a release that lacks the function or its parameter."""
    import functools
    import inspect

    function = vars(owner).get(name)
    if not inspect.isfunction(function):
        return
    signature = inspect.signature(function)
    if parameter not in signature.parameters:
        return

    @functools.wraps(function)
    def changed(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        call.arguments[parameter] = change(call.arguments[parameter])
        return function(*call.args, **call.kwargs)

    setattr(owner, name, changed)


def _patch_cupy(compiler: ModuleType) -> None:
    def with_line_information(options: Any) -> Any:
        has_some = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"} & set(options)
        return options if has_some else (*options, "-lineinfo")

    _change_argument(compiler, "_compile_with_cache_cuda", "options", with_line_information)


def _patch_numba(driver: ModuleType) -> None:
    for name, value in vars(driver).items():
        if name.endswith("Linker") and getattr(value, "__module__", "") == driver.__name__:
            _change_argument(value, "__init__", "lineinfo", lambda _: True)


_PATCHES = {"cupy.cuda.compiler": _patch_cupy, "numba.cuda.cudadrv.driver": _patch_numba}


class _PatchingFinder:
    """Lets the other finders load those two modules, and patches each once it has run."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        from importlib.machinery import SourceFileLoader

        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec: Any = next(
            filter(None, (each.find_spec(name, path, target) for each in others)), None
        )
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            run = spec.loader.exec_module

            def run_and_patch(module: ModuleType) -> None:
                run(module)
                _PATCHES[name](module)

            spec.loader.exec_module = run_and_patch  # type: ignore[method-assign]
        return spec  # type: ignore[no-any-return]


def _run_the_hidden_sitecustomize() -> None:
    sys.path.remove(os.path.dirname(__file__))
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        sys.modules[__name__] = own
        if error.name != __name__:
            raise


sys.meta_path.insert(0, _PatchingFinder())
_run_the_hidden_sitecustomize()
