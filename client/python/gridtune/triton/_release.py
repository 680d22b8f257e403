"""Refuses a release of Triton that lacks what gridtune uses of it."""

import functools
import importlib

import triton

from .._errors import TuningError

_OLDEST = (3, 6)
_NEWEST = "3.9"
_USED = (
    "triton.runtime._async_compile:AsyncCompileMode",
    "triton.runtime._async_compile:active_mode",
    "triton.runtime._allocation:_allocator",
    "triton.runtime.autotuner:Autotuner.prune_configs",
    "triton.runtime.autotuner:Heuristics",
    "triton.runtime.cache:triton_key",
    "triton.runtime.jit:JITFunction.create_binder",
    "triton.compiler.compiler:CompiledKernel.run",
    "triton._C.libtriton:get_cache_invalidating_env_vars",
    "triton._C.libtriton:native_specialize_impl",
)


def _has(name: str) -> bool:
    module, _, attributes = name.partition(":")
    try:
        functools.reduce(getattr, attributes.split("."), importlib.import_module(module))
    except (ImportError, AttributeError):
        return False
    return True


def _check() -> None:
    supported = f"gridtune works with Triton {_OLDEST[0]}.{_OLDEST[1]} to {_NEWEST}"
    if tuple(map(int, triton.__version__.split(".")[:2])) < _OLDEST:
        raise TuningError(f"{supported}, and this is {triton.__version__}")
    if lacking := [name.replace(":", ".") for name in _USED if not _has(name)]:
        raise TuningError(f"{supported}, and {triton.__version__} has no {lacking[0]}")


_check()
