"""`gridtune.tune`, and the kernel that it returns."""

from __future__ import annotations

import html
import os
import statistics
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _driver, _streams
from ._calls import call, request
from ._configurations import USUAL_EVALUATIONS, Space, combinations
from ._contract import Contract
from ._errors import NotTunedError, TuningError, TuningWarning
from ._executables import is_numba_kernel, not_a_kernel, sole_kernel
from ._handle import Launch
from ._kernel_call import Definition, KernelCall, Plan, Work, kinds_of
from ._records import Result, decode
from ._repeats import MOST_REMEMBERED, Repeats
from ._staging import Staged, on_gpu, streams_of
from ._sweeps import Criteria, is_set
from ._values import MAX_EXTENT, Extents, extents, padded, text, whole

Parameters = dict[str, Any]


def tune(
    kernel: Any,
    arguments: Sequence[Any],
    *,
    name: str | None = None,
    size: Extents | None = None,
    contract: Contract | Callable[[Parameters], Contract] | None = None,
    grid: Extents | Callable[[Parameters], Extents] | None = None,
    block: Extents | Callable[[Parameters], Extents] | None = None,
    shared_bytes: int | Callable[[Parameters], int] = 0,
    parameters: Mapping[str, Iterable[Any]] | None = None,
    restrictions: Iterable[str | Callable[[Parameters], bool]] = (),
    reference: Callable[..., Any] | None = None,
    tolerance: tuple[float, float] | None = None,
    ignore: Iterable[int] = (),
    options: Iterable[str] = (),
    variables: Mapping[str, Any] | None = None,
    evaluations: int = USUAL_EVALUATIONS,
    cold: bool = False,
    rewrites: bool = True,
    progress: bool | None = None,
) -> TunedKernel:
    """Tunes a kernel on copies of these arguments, unless a winner is stored. See docs/python.md.

    `kernel` is CUDA source or its path, a CuPy RawKernel, a Numba kernel, or a function that makes
    one of those from the parameters. Its launches follow from `contract` and `size`, or else from a
    proof, which may need the `grid` and `block` that you use today.
    """
    if isinstance(arguments, str | Mapping) or not isinstance(arguments, Sequence):
        raise TypeError("arguments is a list, with an array or a number for each of the kernel's")
    if (grid is None) != (block is None):
        raise ValueError("give both grid and block, or neither")
    if contract is not None and (size is None or grid is not None or shared_bytes):
        raise ValueError(
            "a contract needs a size, and takes the place of grid, block and shared_bytes"
        )
    if contract is None and grid is None and (size is not None or shared_bytes):
        raise ValueError("size and shared_bytes need a contract, or a grid and a block")
    if parameters and is_numba_kernel(kernel):
        raise ValueError("with parameters, give a function that makes the Numba kernel from them")
    configurations = combinations(parameters or {})
    tests = [_restriction(each) for each in _listed(restrictions)]
    allowed = [i for i, values in enumerate(configurations) if all(test(values) for test in tests)]
    if not allowed:
        raise ValueError("the restrictions allow no combination of the parameters")
    definition = Definition(
        kernel,
        _name_of(kernel, configurations[allowed[0]]) if name is None else text(name, "name"),
        contract,
        configurations,
        Space(configurations, whole(evaluations, "evaluations", least=2)),
        allowed,
        tuple(_listed(options)),
        variables or {},
        Criteria(reference, tolerance, tuple(ignore)),
        cold,
        rewrites,
        progress,
    )
    return TunedKernel(definition, arguments, Work(_size(size), grid, block, shared_bytes))


class TunedKernel:
    """Call it with arguments to launch the winner. Its attributes describe the latest call."""

    def __init__(self, definition: Definition, arguments: Sequence[Any], work: Work) -> None:
        self._definition = definition
        self._first = (kinds_of(arguments), work)
        self._plans: dict[Any, Plan] = {}
        self._gpu = call("describe_gpu", ordinal=0)
        self._ordinal = _driver.current_ordinal()
        self._repeats = Repeats()
        with on_gpu(arguments) as staged:
            self._latest = self._plan_for(staged, work, is_first=True)

    def __call__(
        self,
        *arguments: Any,
        size: Extents | None = None,
        grid: Any = None,
        block: Any = None,
        stream: Any = None,
    ) -> None:
        """Arguments of other shapes or with other integers need their own `size` or `grid`, if
        `tune` was given one. They are tuned first, unless a winner is stored for a size nearby."""
        repeated = self._repeats.launch(arguments, (size, grid, block)) if stream is None else None
        if type(repeated) is Plan:
            self._latest = repeated
            return
        work = self._work_for(arguments, size, grid, block)
        if not _driver.has_context():
            call("describe_gpu", ordinal=self._ordinal)
        with on_gpu(arguments) as staged:
            plan = self._latest = self._plan_for(staged, work)
            if plan.launch.empty:
                return
            _streams.launch_in_order(
                lambda chosen: plan.run(chosen, staged),
                None if stream is None else _streams.handle_of(stream),
                streams_of(staged),
            )
            for position in plan.written:
                if isinstance(staged[position], Staged):
                    staged[position].download()
            if repeated and plan.is_lasting and not any(isinstance(x, Staged) for x in staged):
                self._repeats.remember(repeated, plan, arguments)

    @property
    def launch(self) -> Launch:
        return self._latest.launch

    @property
    def rewrite(self) -> str | None:
        """What was done to the code that runs in place of that launch, in plain words."""
        return self._latest.rewritten.text if self._latest.rewritten else None

    @property
    def parameters(self) -> Parameters:
        return dict(self._definition.configurations[self._latest.index])

    @property
    def results(self) -> list[Result]:
        """One for the parameters and one for the launch, as far as there was a choice of each."""
        return [decode(Result, shown["result"]) for shown in self._sweeps()]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One for each candidate that was tried, for `pandas.DataFrame`."""
        return [
            _row(each, shown["result"], self.parameters)
            for shown in self._sweeps()
            for each in shown["measurements"]
        ]

    def __repr__(self) -> str:
        values = "".join(f", {name}={value!r}" for name, value in self.parameters.items())
        grid, block, *_ = self.launch
        return f"<TunedKernel {self._definition.name}: {grid=}, {block=}{values}>"

    def _repr_html_(self) -> str | None:
        """A frame keeps the page's style from the notebook's."""
        pages = [html.escape(call("sweep_page", shown=shown)) for shown in self._sweeps()]
        style = "width: 100%; height: 640px; border: 0"
        return (
            "".join(f'<iframe sandbox style="{style}" srcdoc="{page}"></iframe>' for page in pages)
            or None
        )

    def _sweeps(self) -> list[dict[str, Any]]:
        return [
            request("show", kernel=kernel, device=self._gpu["name"], size=size, alone=True)
            for kernel, size in self._latest.sweeps
        ]

    def _work_for(
        self, arguments: Sequence[Any], size: Extents | None, grid: Any, block: Any
    ) -> Work:
        kinds, first = self._first
        if size is not None and first.size is None:
            raise ValueError("this kernel was tuned without a size")
        if (grid is not None or block is not None) and first.grid is None:
            raise ValueError("this kernel was tuned without a grid and a block")
        lacking = [
            what
            for what, own, given in (("size", first.size, size), ("grid", first.grid, grid))
            if own is not None and given is None
        ]
        if lacking and kinds_of(arguments) != kinds:
            raise ValueError(
                "these arguments have other shapes or integers than those tuned, so give their "
                + " and ".join(lacking)
            )
        return Work(
            _size(size) or first.size,
            first.grid if grid is None else grid,
            first.block if block is None else block,
            first.shared_bytes,
        )

    def _plan_for(self, staged: list[Any], work: Work, is_first: bool = False) -> Plan:
        key = (
            _driver.current_ordinal(),
            kinds_of(staged),
            *(tuple(each) if isinstance(each, list) else each for each in work),
        )
        if plan := self._plans.get(key):
            return plan
        called = KernelCall(self._definition, staged, work)
        plan = called.plan()
        if failure := plan.obstacle:
            message = f"{self._definition.name} is not tuned, since {failure}"
            if is_set("GRIDTUNE_REQUIRE"):
                raise NotTunedError(message)
            # A later call may have arguments that show nothing, such as a factor of 0.
            if not failure.is_transient and (is_first or failure.is_kernels_fault(called)):
                raise TuningError(message)
            warnings.warn(message, TuningWarning, stacklevel=3)
        if plan.is_lasting:
            if len(self._plans) >= MOST_REMEMBERED:
                self._plans.clear()
            self._plans[key] = plan
        return plan


def _size(size: Extents | None) -> Any:
    return None if size is None else padded(extents(size, "a size", MAX_EXTENT))


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or callable(given) else list(given)


def _restriction(given: str | Callable[[Parameters], bool]) -> Callable[[Parameters], Any]:
    if callable(given):
        return given
    expression = compile(given, "<restriction>", "eval")
    return lambda values: eval(expression, dict(values))


def _name_of(kernel: Any, parameters: Parameters) -> str:
    if isinstance(kernel, str | os.PathLike):
        return sole_kernel(
            kernel if isinstance(kernel, str) else Path(kernel).read_text(errors="replace")
        )
    if is_numba_kernel(kernel):
        return str(kernel.__name__)
    if hasattr(kernel, "code"):
        return str(kernel.name)
    if not callable(kernel):
        raise not_a_kernel(kernel)
    return _name_of(kernel(parameters), parameters)


def _row(measured: dict[str, Any], result: dict[str, Any], chosen: Parameters) -> dict[str, Any]:
    launch = measured["launch"]
    samples = measured["bursts"] or measured["screening"]
    return {
        **(measured["parameters"] or chosen),
        **{f"block_{axis}": side for axis, side in zip("xyz", launch["block"], strict=True)},
        **{f"grid_{axis}": side for axis, side in zip("xyz", launch["grid"], strict=True)},
        "time_ns": statistics.median(samples) if samples and measured["outcome"] == "ok" else None,
        "timer": "bursts" if measured["bursts"] else "screening",
        "outcome": measured["outcome"],
        "detail": measured["detail"],
        "winner": (measured["parameters"], launch) == (result["parameters"], result["launch"]),
    }
