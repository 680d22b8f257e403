"""Launches that go round Triton's Python, through client/python/native/launch.cpp."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import torch
from triton import knobs
from triton._C.libtriton import native_specialize_impl
from triton.compiler import make_backend
from triton.runtime import driver

from .._library import native

_MOST_ROUTES = 4096  # A key that is a length has one for each of its values.
# (container, key, value) or (object, attribute, value), or (container, None, length)
Guard = tuple[Any, Any, Any]
# It takes a call's signature, its grid and its arguments.
Handler = Callable[..., Any]


class _Table(NamedTuple):
    positions: dict[str, int]  # of the kernel's parameters
    is_exact: bytes  # for each: whether its value counts, and not only its kind
    routes: dict[bytes, tuple[tuple[Guard, ...], _Route | Handler]]  # by signature
    numbers: dict[Any, int]  # that stand for values in signatures
    tensor_types: tuple[type, type]
    specialization_of: Callable[[Any], Any]
    current_device: Callable[[], int]
    current_stream: Callable[[int], int]
    attributes: dict[str, Any]  # these get `best_config`
    on_miss: Handler


class _Route(NamedTuple):
    bound: dict[str, Any]  # each parameter's value, for those that a call does not give
    values: tuple[Any, ...]  # the same, by position
    launcher: Callable[..., None]  # Triton's
    leading: tuple[Any, ...]  # its arguments between the stream and the kernel's own
    takes_tuple: bool  # of the kernel's arguments
    kernel: Any
    config: Any


class Launcher:
    """`launch(grid, *args, **kwargs)` repeats a launch that `run` has made with like arguments, or
    else calls `on_miss(signature, grid, *args, **kwargs)`. The values of `keys` must be equal."""

    def __init__(
        self,
        jit: Any,
        keys: Collection[str],
        attributes: dict[str, Any],
        on_miss: Handler,
    ) -> None:
        self._jit = jit
        backend = make_backend(driver.active.get_current_target())
        current_device = driver.active.get_current_device
        self._table = _Table(
            {name: position for position, name in enumerate(jit.arg_names)},
            bytes(each.is_constexpr or each.name in keys for each in jit.params),
            {},
            {},
            (torch.Tensor, torch.nn.Parameter),
            lambda value: native_specialize_impl(backend, value, False, True, True),
            torch._C._cuda_getDevice
            if current_device is torch.cuda.current_device
            else current_device,
            driver.active.get_current_stream,
            attributes,
            on_miss,
        )
        kinds = [each.kind for each in jit.signature.parameters.values()]
        self.launch: Callable[..., Any] = (
            functools.partial(native.launch, self._table)
            if native and inspect.Parameter.VAR_POSITIONAL not in kinds
            else functools.partial(on_miss, None)
        )

    def run(
        self,
        signature: bytes | None,
        grid: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        config: Any = None,
        guards: Iterable[Guard] = (),
    ) -> Any:
        """Launches through Triton. With a signature, like calls take the same way from now on."""
        kernel = self._jit.run(*args, grid=grid, warmup=False, **kwargs)
        if signature is not None and kernel is not None and not self._is_watched(kernel):
            bound = self._jit.device_caches[self._table.current_device()][-1](*args, **kwargs)[0]
            # A route keeps none of the caller's arguments alive.
            given = {*self._jit.arg_names[: len(args)], *kwargs}
            given.difference_update(config.all_kwargs() if config else ())
            kept = bound | dict.fromkeys(given & bound.keys())
            direct = _direct_call(kernel, len(kept))
            route = _Route(kept, tuple(kept.values()), *direct, kernel, config)
            self.remember(signature, route, [*guards, *self._guards_of_triton()])
        return kernel

    def remember(self, signature: bytes, route: _Route | Handler, guards: Iterable[Guard]) -> None:
        """Like calls take this route whenever all its guards hold."""
        routes = self._table.routes
        if len(routes) >= _MOST_ROUTES:
            routes.clear()
        routes[signature] = (tuple(guards), route)

    def _guards_of_triton(self) -> list[Guard]:
        """While these hold, Triton would launch as it does now."""
        jit, device = self._jit, self._table.current_device()
        lists = [jit.pre_run_hooks, *(getattr(each, "calls", ()) for each in _hooks())]
        names = ("debug", "launch_enter_hook", "launch_exit_hook", "add_stages_inspection_hook")
        return [
            (jit.device_caches, device, jit.device_caches[device]),
            *((each, None, len(each)) for each in lists),
            *((knobs.runtime, name, getattr(knobs.runtime, name)) for name in names),
            (knobs.compilation, "instrumentation_mode", knobs.compilation.instrumentation_mode),
            *(
                (scope, name, scope.get(name))
                for (name, _), (_, scope) in jit.used_global_vals.items()
            ),
        ]

    def _is_watched(self, kernel: Any) -> bool:
        """By a profiler, for one, which must see every launch."""
        return bool(self._jit.pre_run_hooks or kernel.metadata.instrumentation_mode) or any(
            getattr(each, "calls", each) for each in _hooks()
        )


def _hooks() -> tuple[Any, Any]:
    return knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook


@functools.lru_cache(maxsize=4096)
def _direct_call(kernel: Any, parameters: int) -> tuple[Any, tuple[Any, ...], bool]:
    """Finds out how the kernel's launcher calls C, which differs between releases. Returns the
    launcher itself if it does more at each launch, such as allocating scratch memory."""
    leading = (kernel.function, kernel.packed_metadata, None, None, None)
    through_launcher = kernel.run, leading, False
    if kernel.metadata.global_scratch_size or kernel.metadata.profile_scratch_size:
        return through_launcher
    seen: list[Any] = []
    probe = copy.copy(kernel.run)
    probe.launch = lambda *arguments: seen.extend(arguments)
    own = tuple(object() for _ in range(parameters))
    probe(2, 3, 4, 5, *leading, *own)
    if seen[:4] != [2, 3, 4, 5]:
        return through_launcher
    if seen[-1] == own:
        return kernel.run.launch, tuple(seen[4:-1]), True
    first = len(seen) - parameters
    if tuple(seen[first:]) == own:
        return kernel.run.launch, tuple(seen[4:first]), False
    return through_launcher
