"""Takes the place of `triton.runtime.Autotuner.run`."""

from __future__ import annotations

import functools
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import triton
from triton import knobs
from triton.runtime import autotuner, driver
from triton.runtime.jit import JITFunction

from .._calls import entry_point
from .._configurations import (
    USUAL_EVALUATIONS,
    Space,
    Winner,
    choose,
    combinations,
    untuned_choices,
)
from .._errors import NotTunedError, TuningError, TuningWarning
from .._sweeps import Criteria, NotTuned, is_set
from .._values import whole
from ._call import NothingToLaunch, TritonCall, keywords_for, layers_of, tensors_in
from ._launcher import Guard, Launcher

# What a range may be given for, beside the kernel's own parameters.
_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_ignored_by_kernel: dict[str, tuple[str, ...]] = {}
_original_run = autotuner.Autotuner.run
_original_getitem = autotuner.Autotuner.__getitem__


@dataclass(frozen=True)
class _Settings:
    """What `autotune` takes beyond Triton's own arguments."""

    criteria: Criteria
    ranges: list[dict[str, Any]] | None  # each configuration's values, if ranges were given
    evaluations: int


class _Tuning:
    """gridtune's part of one autotuner."""

    def __init__(self, tuner: Any) -> None:
        self.tuner = tuner
        self._settings: _Settings | None = getattr(tuner, "_gridtune_settings", None)
        self._configs: list[Any] = []
        self._space = Space([], None)
        # For each key, the configuration that `cache` was given, and that of each build.
        self._chosen: dict[Any, tuple[Any, dict[Any, Any]]] = {}
        heuristics, jit = layers_of(tuner)
        self._constexprs = [each.name for each in jit.params if each.is_constexpr]
        self._current_device = driver.active.get_current_device
        # The first goes from a call straight to its winner. The second starts after the hooks and
        # heuristics, for a kernel that has some.
        self._keyed = Launcher(jit, tuner.keys, vars(tuner), self._miss)
        self._configured = Launcher(jit, (), {}, self._miss_configured)
        self._has_heuristics = bool(heuristics)
        self.launch = self._keyed.launch

    def _miss(self, signature: bytes | None, grid: Any, /, *args: Any, **kwargs: Any) -> Any:
        tuner = self.tuner
        config, source = self._config_for(grid, args, kwargs)
        signature = signature if source else None
        guards = [
            *source,
            (tuner, "configs", tuner.configs),
            (tuner.configs, None, len(tuner.configs)),
        ]
        if self._has_heuristics or config.pre_hook is not None:
            if signature is not None:
                launch = functools.partial(self._launch_with, config)
                self._keyed.remember(signature, launch, guards)
            return self._launch_with(config, signature, grid, *args, **kwargs)
        guards += [(own, *item) for own in (vars(config), config.kwargs) for item in own.items()]
        tuner.best_config = config
        keywords = keywords_for(tuner, config, grid, args, kwargs)
        return self._keyed.run(signature, grid, args, keywords, config, guards)

    def _launch_with(
        self, config: Any, _signature: bytes | None, grid: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        self.tuner.best_config = config
        keywords = keywords_for(self.tuner, config, grid, args, kwargs)
        return self._configured.launch(grid, *args, **keywords)

    def _miss_configured(
        self, signature: bytes | None, grid: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        return self._configured.run(signature, grid, args, kwargs)

    def _config_for(
        self, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, list[Guard]]:
        """Also returns where the tuner keeps that choice, if later calls are to get the same."""
        tuner = self.tuner
        if len(tuner.configs) == 1:
            return tuner.configs[0], [(tuner.configs, 0, tuner.configs[0])]
        # The key is Triton's, since programs and subclasses read and fill `cache`.
        named = dict(zip(tuner.arg_names, args, strict=False))
        given = {name: value for name, value in (named | kwargs).items() if name in tuner.arg_names}
        values = [given[name] for name in tuner.keys if name in given]
        key = (*values, *(str(each.dtype) for each in given.values() if hasattr(each, "dtype")))
        # Triton's key leaves out other constants, and the types within descriptors and tuples.
        types = tuple(each.dtype for each in tensors_in(tuple(given.values())))
        code = (types, self._current_device(), *map(given.get, self._constexprs))
        listed = tuner.cache.get(key)
        first, chosen = self._chosen.get(key, (None, {}))
        if listed is not first:
            chosen = {} if listed is None else {code: listed}
        if code not in chosen:
            tuner.nargs = named
            pruned = tuner.prune_configs(kwargs)
            tuner.nargs = None
            likely = next((each for other, each in chosen.items() if other[0] == types), None)
            config, is_lasting = self._choose(pruned, (grid, args, kwargs), likely)
            if not is_lasting:
                return config, []
            chosen[code] = config
            listed = tuner.cache.setdefault(key, config)
            self._chosen[key] = (listed, chosen)
        return chosen[code], [(tuner, "cache", tuner.cache), (tuner.cache, key, listed)]

    def _choose(self, pruned: list[Any], arguments: Any, likely: Any) -> tuple[Any, bool]:
        if len(pruned) == 1:
            return pruned[0], True
        configs, space, allowed = self._space_with(pruned)
        ignored = _ignored_by_kernel.get(self.tuner.base_fn.__name__, ())
        criteria = self._settings.criteria if self._settings else Criteria(ignore=ignored)
        called = TritonCall(self.tuner, configs, space, allowed, criteria, arguments)
        start = time.perf_counter()
        try:
            winner = choose(called, next((i for i in allowed if configs[i] is likely), None))
        except NothingToLaunch:
            return configs[allowed[0]], False
        except NotTuned as failure:
            self._complain(called, failure)
            choices = untuned_choices(called, failure)
            index = next(filter(called.can_launch, choices), choices[0])
            return configs[index], not called.is_captured
        self._report(called, configs, winner, time.perf_counter() - start)
        return configs[winner.index], True

    def _space_with(self, pruned: list[Any]) -> tuple[list[Any], Space, list[int]]:
        """All configurations, and the indices of the pruned ones. Pruning may make up new ones."""
        listed = self.tuner.configs
        if len(self._configs) != len(listed) or any(
            a is not b for a, b in zip(self._configs, listed, strict=True)
        ):
            self._configs = list(listed)
            self._indices = {id(config): index for index, config in enumerate(listed)}
            settings = self._settings
            if settings and settings.ranges and len(settings.ranges) == len(listed):
                self._space = Space(settings.ranges, settings.evaluations)
            else:
                self._space = Space(map(_parameters_of, listed), None)
        configs, space = self._configs, self._space
        if all(id(config) in self._indices for config in pruned) and space.evaluations:
            return configs, space, [self._indices[id(config)] for config in pruned]
        # Pruning may also change a configuration in place.
        own = Space(map(_parameters_of, pruned), None)
        own.hash = space.hash
        distinct = [
            i for i, each in enumerate(own.configurations) if own.index_of(each.items()) == i
        ]
        return list(pruned), own, distinct

    def _complain(self, called: TritonCall, failure: NotTuned) -> None:
        message = f"{called.name} is not tuned, since {failure}"
        if is_set("GRIDTUNE_REQUIRE"):
            raise NotTunedError(message) from None
        if self._settings and failure.is_kernels_fault(called):
            raise TuningError(
                f"{message}; mend the kernel, or give autotune a reference, a tolerance or outputs "
                "to ignore"
            ) from None
        warnings.warn(message, TuningWarning, stacklevel=2)

    def _report(
        self, called: TritonCall, configs: list[Any], winner: Winner, seconds: float
    ) -> None:
        if winner.measurements is not None:
            self.tuner.bench_time = seconds
            self.tuner.configs_timings = {
                configs[index]: [
                    statistics.median(each["bursts"] or each["screening"] or [float("inf")]) / 1e6
                ]
                * 3
                for each in winner.measurements
                if (index := called.space.index_of(each["parameters"].items())) is not None
            }
        if is_set("GRIDTUNE_LOG") or (knobs.autotuning.print and winner.measurements is not None):
            how = "stored" if winner.measurements is None else f"tuned in {seconds:.2f} s"
            size = "x".join(map(str, called.size[: called.dimensions]))
            print(
                f"gridtune: {called.name} at {size}: {configs[winner.index]} ({how})",
                file=sys.stderr,
            )


def _parameters_of(config: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in config.all_kwargs().items()
        if (name, value) != ("num_ctas", 1)
    }


def _tuning_of(tuner: Any) -> _Tuning | None:
    """None where the kernel is left to Triton's own autotuner."""
    known: tuple[int, _Tuning | None] | None = vars(tuner).get("_gridtune")
    if known is None or known[0] != id(tuner):  # It may be a copy of another.
        is_ours = (
            isinstance(layers_of(tuner)[1], JITFunction)
            and not is_set("GRIDTUNE_DISABLE")
            and driver.active.get_current_target().backend == "cuda"
        )
        known = tuner._gridtune = (id(tuner), _Tuning(tuner) if is_ours else None)
    return known[1]


def _run(self: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
    if not warmup and (tuning := _tuning_of(self)):
        return tuning.launch(grid, *args, **kwargs)
    return _original_run(self, *args, grid=grid, warmup=warmup, **kwargs)


def _getitem(self: Any, grid: Any) -> Any:
    if type(self).run is _run and (tuning := _tuning_of(self)):
        return functools.partial(tuning.launch, grid)
    return _original_getitem(self, grid)


class Autotuner(autotuner.Autotuner):  # type: ignore[misc]
    """What `autotune` returns. To `torch.compile` it is Triton's own."""

    run = _run
    __getitem__ = _getitem


def autotune(
    configs: list[Any] | Mapping[str, Iterable[Any]],
    key: list[str],
    prune_configs_by: dict[str, Any] | None = None,
    reset_to_zero: list[str] | None = None,
    restore_value: list[str] | None = None,
    *more: Any,
    reference: Callable[[dict[str, Any]], Any] | None = None,
    tolerance: tuple[float, float] | None = None,
    ignore: Iterable[str] = (),
    evaluations: int = USUAL_EVALUATIONS,
    **keywords: Any,
) -> Callable[[Any], Any]:
    """`triton.autotune`, with winners that are verified and stored.

    `configs` may also give each parameter's values, as in {"BLOCK": [64, 128], "num_warps": [4]};
    at most `evaluations` of their combinations are then measured. `reference` takes the arguments
    by name, and returns the right outputs by name. `tolerance` is (relative, absolute). `ignore`
    names tensors whose contents may depend on the configuration.
    """
    entry_point()
    ranges = combinations(configs) if isinstance(configs, Mapping) else None
    ignored = _names(ignore)
    settings = _Settings(
        Criteria(reference, tolerance, ignored), ranges, whole(evaluations, "evaluations", least=2)
    )
    listed = configs if ranges is None else [_config_of(each) for each in ranges]
    as_triton = triton.autotune(
        listed,
        key,
        prune_configs_by,
        reset_to_zero,
        restore_value,
        *more,
        **keywords,
    )

    def decorate(fn: Any) -> Any:
        if unknown := set(ignored) - set(fn.arg_names):
            raise ValueError(f"ignore names {min(unknown)!r}, which is no argument of the kernel")
        tuner = as_triton(fn)
        tuner.__class__ = Autotuner
        tuner._gridtune_settings = settings
        return tuner

    return decorate


def _config_of(values: dict[str, Any]) -> Any:
    options = {name: value for name, value in values.items() if name in _OPTIONS}
    return triton.Config({name: values[name] for name in values if name not in options}, **options)


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def install(*, ignore: Mapping[str, Iterable[str]] | None = None) -> None:
    """Has gridtune tune every kernel under `triton.autotune`, even those that exist already.

    `ignore` is that of `autotune`, by the kernels' names.
    """
    entry_point()
    _ignored_by_kernel.update({kernel: _names(each) for kernel, each in (ignore or {}).items()})
    autotuner.Autotuner.run = _run
    autotuner.Autotuner.__getitem__ = _getitem
