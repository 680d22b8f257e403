"""One call of an autotuned Triton kernel, as gridtune tunes it."""

from __future__ import annotations

import contextlib
import functools
import gc
import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.runtime import _allocation, _async_compile, driver
from triton.runtime.autotuner import Heuristics
from triton.runtime.cache import triton_key

from .. import _driver
from .._arrays import assign, restoring, view_of
from .._builds import Build, Code, code_of, digest, record
from .._configurations import ConfigurableCall, Space, Winner
from .._errors import TuningError
from .._sweeps import Criteria
from .._values import MAX_EXTENT, padded

# A longer tensor of integers is not searched for pointers.
_LONGEST_POINTER_TABLE = 1 << 16
_codes: dict[str, Code] = {}  # by Triton's hash


class NothingToLaunch(Exception):
    """The grid is empty."""


def layers_of(tuner: Any) -> tuple[list[Any], Any]:
    """The heuristics below an autotuner, and whatever lies below those."""
    heuristics, inner = [], tuner.fn
    while type(inner) is Heuristics:
        heuristics.append(inner)
        inner = inner.fn
    return heuristics, inner


def keywords_for(
    tuner: Any,
    config: Any,
    grid: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    with_hook: bool = True,
) -> dict[str, Any]:
    """Runs the configuration's hook and the heuristics, as Triton does before each launch."""
    own = config.all_kwargs()
    if conflicts := kwargs.keys() & config.kwargs.keys():
        raise ValueError(f"Conflicting meta-parameters: {', '.join(conflicts)}.")
    named = dict(zip(tuner.arg_names, args, strict=False), grid=grid, warmup=False)
    keywords: dict[str, Any] = kwargs | own
    if with_hook and config.pre_hook is not None:
        config.pre_hook(named | keywords)
    for layer in layers_of(tuner)[0]:
        for name, heuristic in layer.values.items():
            keywords[name] = heuristic(named | keywords)
    return keywords


class TritonCall(ConfigurableCall):
    cold = True

    def __init__(
        self,
        tuner: Any,
        configs: list[Any],
        space: Space,
        allowed: list[int],
        criteria: Criteria,
        call: tuple[Any, tuple[Any, ...], dict[str, Any]],
    ) -> None:
        self._tuner, self._configs = tuner, configs
        self.space, self.allowed, self.criteria = space, allowed, criteria
        self._grid, self._args, self._kwargs = call
        self._named = dict(zip(tuner.arg_names, self._args, strict=False)) | self._kwargs
        heuristics, self._jit = layers_of(tuner)
        self._scratch: list[torch.Tensor] = []
        self.ordinal = driver.active.get_current_device()
        self.stream = driver.active.get_current_stream(self.ordinal)

        constexprs = {each.name for each in self._jit.params if each.is_constexpr}
        lengths = [
            name
            for name in tuner.keys
            if type(value := self._named.get(name)) is int
            and name not in constexprs
            and 0 < value <= MAX_EXTENT
        ][:3]
        self.size = padded(tuple(self._named[name] for name in lengths) or (1,))
        self.dimensions = max(len(lengths), 1)
        exact = {
            name: value
            for name, value in self._named.items()
            if name not in lengths
            and (name in tuner.keys or name in constexprs or name not in tuner.arg_names)
        }
        types = [(name, str(tensor.dtype)) for name, tensor in self._tensors()]
        code = (self._jit.cache_key, [layer.values for layer in heuristics], triton_key())
        identity = digest(
            code, get_cache_invalidating_env_vars(), lengths, exact, types, vars(criteria)
        )
        kind = f"/{types[0][1].removeprefix('torch.')}" if types else ""
        self.name = f"{self._jit.__name__}{kind}@{identity}"

    @functools.cached_property
    def _pointed_to(self) -> list[torch.Tensor]:
        return _tensors_pointed_to([tensor for _, tensor in self._tensors()])

    @functools.cached_property
    def _has_config_hooks(self) -> bool:
        return any(self._configs[index].pre_hook for index in self.allowed)

    def views(self, whole: bool) -> list[dict[str, Any]]:
        restored = {*self._tuner.reset_to_zero, *self._tuner.restore_value}
        return [
            view_of(tensor, whole)._asdict()
            | {"name": name, "is_ignored": is_ignored, "is_restored": name in restored}
            for name, tensor, is_ignored in [
                *((name, tensor, name in self.criteria.ignore) for name, tensor in self._tensors()),
                *(
                    ("a tensor that another points to", tensor, False)
                    for tensor in self._pointed_to
                ),
                *(("Triton's scratch memory", tensor, True) for tensor in self._scratch),
            ]
        ]

    @contextlib.contextmanager
    def with_right_results(self) -> Iterator[None]:
        assert self.criteria.reference
        arguments = {
            name: value.data if isinstance(value, torch.Tensor) else value
            for name, value in self._named.items()
        }
        with self._restoring():
            returned = self.criteria.reference(arguments)
            if isinstance(returned, dict):
                for name, values in returned.items():
                    assign(arguments[name], values)
            elif returned is not None and not any(returned is each for each in arguments.values()):
                raise TypeError(
                    'a reference writes to the outputs, or returns them by name: {"out": x + y}'
                )
            yield

    def _restoring(self) -> contextlib.AbstractContextManager[None]:
        return restoring([*(tensor for _, tensor in self._tensors()), *self._pointed_to])

    def free_cached_memory(self) -> None:
        torch.cuda.empty_cache()

    @contextlib.contextmanager
    def keeping_arrays(self) -> Iterator[None]:
        tuner = self._tuner
        has_hooks = tuner.user_defined_pre_hook or tuner.user_defined_post_hook
        with self._restoring() if has_hooks or self._has_config_hooks else contextlib.nullcontext():
            arguments = self._named | self._configs[self.allowed[0]].all_kwargs()
            if tuner.user_defined_pre_hook:
                tuner.pre_hook(arguments)
            try:
                yield
            finally:
                if tuner.user_defined_post_hook:
                    tuner.post_hook(arguments, exception=None)

    def build(self, indices: list[int]) -> list[Build | Exception]:
        self._scratch.clear()
        with _compiling_in_parallel():
            ordered = [self._order(index) for index in indices]
            return [
                self._record(index, kernel) for index, kernel in zip(indices, ordered, strict=True)
            ]

    def is_usable(self, winner: Winner) -> bool:
        return self.can_launch(winner.index)

    def can_launch(self, index: int) -> bool:
        try:
            return bool(_loaded(self._order(index)))
        except Exception:
            return False

    def _order(self, index: int) -> Any:
        """Starts to compile. Only through a descriptor's shape can a hook change the code."""
        with_hook = any(hasattr(each, "block_shape") for each in self._named.values())
        config = self._configs[index]
        keywords = keywords_for(
            self._tuner, config, self._grid, self._args, self._kwargs, with_hook
        )
        return self._jit.run(*self._args, grid=self._grid, warmup=True, **keywords)

    def _record(self, index: int, kernel: Any) -> Build | Exception:
        try:
            kernel = _loaded(kernel)
        except Exception as error:
            return error
        keywords = keywords_for(
            self._tuner, self._configs[index], self._grid, self._args, self._kwargs
        )
        bound = self._jit.device_caches[self.ordinal][-1](*self._args, **keywords)[0]
        grid = padded(tuple(self._grid(bound) if callable(self._grid) else self._grid))
        if math.prod(grid) <= 0:
            return NothingToLaunch("its grid is empty")
        if kernel.hash not in _codes:
            _codes[kernel.hash] = code_of(kernel.asm["cubin"], kernel.asm["ptx"], kernel.name)
        rest = (kernel.function, kernel.packed_metadata, None, None, None, *bound.values())
        own_allocator = _allocation._allocator.set(self._allocate)
        try:
            fields = record(lambda stream: kernel.run(*grid, stream, *rest), [])
        except RuntimeError as refusal:
            return refusal
        finally:
            _allocation._allocator.reset(own_allocator)
        assert fields
        build = Build(_codes[kernel.hash], fields)
        if self._has_config_hooks and not self._configs[index].pre_hook and self._updates(build):
            return TuningError(
                "it updates a tensor, which only the others' hooks may have prepared"
            )
        return build

    def _updates(self, build: Build) -> bool:
        addresses = {t.data_ptr().to_bytes(8, "little").hex() for _, t in self._tensors()}
        return any(
            each["reads"] and each["writes"] and value in addresses
            for each, value in zip(build.code.parameters, build.fields["arguments"], strict=False)
        )

    def _allocate(self, size: int, alignment: int, stream: int | None) -> torch.Tensor:
        """Configurations run one at a time, so they can share their scratch memory."""
        if not self._scratch or len(self._scratch[-1]) < size:
            self._scratch.append(torch.empty(2 * size, dtype=torch.uint8, device=self.ordinal))
        return self._scratch[-1]

    def _tensors(self) -> Iterator[tuple[str, torch.Tensor]]:
        for name in self._tuner.arg_names:
            for tensor in tensors_in(self._named.get(name)):
                yield name, tensor


@contextlib.contextmanager
def _compiling_in_parallel() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if _async_compile.active_mode.get() is None:
            # Triton leaves its mode active if it is interrupted while it waits.
            stack.callback(_async_compile.active_mode.set, None)
            pool = stack.enter_context(ThreadPoolExecutor(len(os.sched_getaffinity(0))))
            mode = stack.enter_context(_async_compile.AsyncCompileMode(pool, ignore_errors=True))
            # After an interrupt, only the compilations that have started are waited for.
            stack.callback(lambda: [future.cancel() for future in mode.raw_futures])
        yield


def _loaded(kernel: Any) -> Any:
    """Waits for a kernel to compile, and loads it. Raises Triton's error if either fails."""
    kernel = kernel.result() if hasattr(kernel, "future") else kernel
    if isinstance(kernel.run, functools.partial):
        kernel.run()  # After a failure to load, its launcher only raises that again.
    return kernel


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple):
        for each in value:
            yield from tensors_in(each)
    elif getattr(value, "base", value) is not value:  # a descriptor, or from triton.reinterpret
        yield from tensors_in(value.base)


def _tensors_pointed_to(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """Those whose addresses the given ones hold, as in a grouped matrix product."""
    least_address = 1 << 32
    tables = [
        t
        for t in tensors
        if t.dtype in (torch.int64, torch.uint64) and 0 < t.numel() <= _LONGEST_POINTER_TABLE
    ]
    addresses = set()
    for table in tables:
        words = table.cpu().view(torch.int64)
        large = words[words >= least_address].tolist()
        if large and _driver.ordinal_of_memory(large[0]) is not None:
            addresses.update(large)
    if not addresses:
        return []
    plain = (each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter))
    views = (
        (each, view_of(each)) for each in plain if each.is_cuda and each.layout == torch.strided
    )
    return [
        each for each, view in views if any(0 <= a - view.address < view.bytes for a in addresses)
    ]
