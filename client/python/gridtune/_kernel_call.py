"""One call of a kernel under `gridtune.tune`: first its parameters are chosen, then its launch."""

from __future__ import annotations

import contextlib
import ctypes
import math
import numbers
import os
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _driver, _executables, _streams
from ._arrays import assign, is_tensor, restoring, view_of
from ._builds import Build, Code, digest
from ._calls import call
from ._configurations import ConfigurableCall, Space, Winner, choose, untuned_choices
from ._contract import Contract, to_struct
from ._errors import CudaError, TuningError
from ._executables import Executable
from ._handle import Launch
from ._progress import ProgressBar
from ._rewritten import Rewritten, can_be_rewritten
from ._staging import Staged, is_array, streams_of
from ._sweeps import Criteria, NotTuned, is_frozen, is_set, sweep, turn_to_tune
from ._values import MAX_EXTENT, MAX_UINT32, Extents, Triple, extents, padded, whole

_LEAST_LENGTH = 16
# Any launch will do to record the arguments.
_ANY_LAUNCH = Launch((1, 1, 1), (1, 1, 1), 0, "exact", "default")


class Work(NamedTuple):
    """What says how much a call does. Each but the size may be a function of the parameters."""

    size: Triple | None
    grid: Any
    block: Any
    shared_bytes: Any


@dataclass
class Definition:
    """All that `gridtune.tune` was told, but for the arguments and their `Work`."""

    kernel: Any
    name: str
    contract: Contract | Callable[[dict[str, Any]], Contract] | None
    configurations: list[dict[str, Any]]
    space: Space
    allowed: list[int]
    options: tuple[str, ...]
    variables: Mapping[str, Any]
    criteria: Criteria
    cold: bool
    rewrites: bool
    progress: bool | None
    executables: dict[tuple[int, int], Executable] = field(default_factory=dict)  # by GPU and index


class Plan(NamedTuple):
    index: int  # type: ignore[assignment]
    executable: Executable
    code: Code
    launch: Launch
    rewritten: Rewritten | None  # stands for that launch
    written: list[int]  # the positions of the arrays that the kernel may write
    sweeps: list[tuple[str, Triple]]  # the kernels and sizes that the daemon has them under
    is_lasting: bool  # whether it holds for later calls with the same shapes and integers
    obstacle: NotTuned | None

    def run(self, stream: int, arguments: Sequence[Any]) -> None:
        if not (
            self.rewritten
            and self.rewritten.launch(stream, self.executable.packed(arguments, self.code))
        ):
            self.executable.launch(self.launch, stream, arguments)


class KernelCall(ConfigurableCall):
    def __init__(self, definition: Definition, arguments: list[Any], work: Work) -> None:
        self._definition, self._arguments, self._work = definition, arguments, work
        self.space, self.allowed = definition.space, definition.allowed
        self.criteria, self.cold = definition.criteria, definition.cold
        self.ordinal = _driver.current_ordinal()
        for i, each in self._arrays():
            what = f"{definition.name}: argument {i + 1}"
            _driver.require_on_current_device(view_of(each).address, what)
        self._lengths = [] if work.size else _lengths_among(arguments)
        shapes = (_shape_of(each) for _, each in self._arrays())
        largest = max(shapes, key=math.prod, default=())
        lengths = [int(arguments[i]) for i in self._lengths] or largest[::-1]
        self.size = work.size or padded(tuple(max(each, 1) for each in lengths[:3]) or (1,))
        self.dimensions = max(
            (axis for axis, extent in enumerate(self.size, 1) if extent > 1), default=1
        )
        self._streams = streams_of(arguments)
        self.stream = next(
            (each for each in self._streams if _streams.is_capturing(each)), self._streams[0]
        )
        self._bar = ProgressBar(definition.name, definition.progress)
        self._written: list[int] = []

    def plan(self) -> Plan:
        try:
            if not self.is_captured:
                for stream in self._streams:
                    _driver.require("cuStreamSynchronize", ctypes.c_void_p(stream))
            return self._plan()
        finally:
            self._bar.clear()

    def _plan(self) -> Plan:
        sweeps, obstacle = [], None
        index = self.allowed[0]
        if len(self.allowed) > 1 and not is_set("GRIDTUNE_DISABLE"):
            self.name = self._name_of_variants()
            try:
                winner = choose(self)
                index = winner.index
                sweeps.append((self.name, winner.size))
            except NotTuned as failure:
                index, obstacle = untuned_choices(self, failure)[0], failure
        (build,) = self.build([index])
        if isinstance(build, Exception):
            raise build
        launches = self._launches(index, build)
        if launches["is_open"] and not (
            launches["winner"] or obstacle or is_set("GRIDTUNE_DISABLE")
        ):
            try:
                launches = self._tune_launches(index, build, launches)
            except NotTuned as failure:
                obstacle = failure
        launch = _launch_of(launches["default"], "exact", "default")
        executable, rewritten = self._executable(index), None
        if (best := launches["winner"]) and not is_set("GRIDTUNE_DISABLE"):
            launch = _launch_of(best["launch"], best["strategy"], best["origin"])
            sweeps.append((launches["kernel"]["name"], tuple(best["size"])))
            if found := best["rewritten"]:
                real = _launch_of(found["launch"], launch.strategy, launch.origin)
                last = bytes.fromhex(found["last_argument"])
                rewritten = Rewritten(found["handle"], real, last, found["folded"], found["text"])
        elif sweeps:
            launch = launch._replace(origin="tuned" if sweeps[0][1] == self.size else "nearest")
        if launch.shared_bytes:
            _driver.allow_dynamic_shared_bytes(build.fields["handle"], launch.shared_bytes)
        # A later call with the same shapes and integers may have other addresses and floats.
        holds = not any(
            self._arrays_in(build, each) or build.code.parameters[each]["kind"] == "real"
            for each in launches["bounded_by"]
        )
        holds = holds and not (obstacle and self.is_captured)
        return Plan(
            index, executable, build.code, launch, rewritten, self._written, sweeps, holds, obstacle
        )

    def _tune_launches(self, index: int, build: Build, launches: dict[str, Any]) -> dict[str, Any]:
        if is_frozen() or self.is_captured:
            why = (
                "GRIDTUNE_TABLE has no winner for it"
                if is_frozen()
                else "it is being captured into a graph"
            )
            raise NotTuned(why, is_transient=True)
        self.name, size = launches["kernel"]["name"], self.size
        with turn_to_tune(self):
            if not self._launches(index, build)["winner"]:
                self.size = tuple(launches["size"])
                try:
                    ptx = build.code.ptx.decode() if self._tries_rewrites(index, build) else ""
                    sweep(
                        self,
                        [build],
                        kernel=launches["kernel"],
                        launches=launches["launches"],
                        ptx=ptx,
                    )
                finally:
                    self.size = size
        return self._launches(index, build)

    def _tries_rewrites(self, index: int, build: Build) -> bool:
        wanted = self._definition.rewrites and not is_set("GRIDTUNE_NO_REWRITES")
        return wanted and can_be_rewritten(self._executable(index), build, self._arguments)

    def _launches(self, index: int, build: Build) -> dict[str, Any]:
        """The reply of `plan_launches`, or its like for a launch that nothing lets change."""
        contract = _value(self._definition.contract, self._definition.configurations[index])
        rewrites = self._tries_rewrites(index, build)
        identity = digest(
            build.code.hash,
            build.fields["function"]["symbol"],
            vars(self.criteria),
            self.cold,
            rewrites,
        )
        try:
            found: dict[str, Any] = call(
                "plan_launches",
                build.code.ptx,
                kernel=f"{self._definition.name}@{identity}",
                build=build.fields,
                contract=contract and bytes(to_struct(contract)).hex(),
                size=self._work.size,
                has_launch=self._work.grid is not None,
                rewrites=rewrites,
                # Loading a module would end a graph's capture.
                original=build.fields["handle"] if rewrites and not self.is_captured else 0,
            )
        except TuningError as error:
            if self._work.grid is not None and len(self.allowed) > 1:
                return {
                    "is_open": False,
                    "default": build.fields["launch"],
                    "winner": None,
                    "bounded_by": [],
                }
            hint = "" if contract else "; declare what it allows with contract= and size="
            if not contract and self._work.grid is None:
                hint += ", or give its launch with grid= and block="
            raise TuningError(
                f"no launch of {self._definition.name} can be tuned, since {error}{hint}"
            ) from None
        return found

    def build(self, indices: list[int]) -> list[Build | Exception]:
        definition = self._definition
        kernels = {
            i: self._kernel_with(i)
            for i in indices
            if (self.ordinal, i) not in definition.executables
        }
        architecture = self.gpu["architecture"]
        builds: list[Build | Exception] = []
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            compiling = {
                i: pool.submit(
                    _executables.compile_source,
                    kernel,
                    definition.name,
                    definition.options,
                    definition.configurations[i],
                    architecture,
                )
                for i, kernel in kernels.items()
                if isinstance(kernel, str | os.PathLike)
            }
            for index in indices:
                if kernels:
                    self._bar.show("compiling", len(builds) / len(indices))
                try:
                    if index in kernels:
                        definition.executables[self.ordinal, index] = (
                            _executables.load(
                                definition.name, *compiling[index].result(), definition.variables
                            )
                            if index in compiling
                            else self._library_kernel(kernels[index], index)
                        )
                    builds.append(self._record(index))
                except _build_errors() as error:
                    builds.append(error)
        return builds

    def is_usable(self, winner: Winner) -> bool:
        """An edit may have reached its code through a header or a closure."""
        (build,) = self.build([winner.index])
        return isinstance(build, Build) and build.code.hash == winner.build_hash

    def _kernel_with(self, index: int) -> Any:
        kernel = self._definition.kernel
        return (
            kernel(self._definition.configurations[index])
            if isinstance(kernel, types.FunctionType)
            else kernel
        )

    def _library_kernel(self, kernel: Any, index: int) -> Executable:
        if _executables.is_numba_kernel(kernel):
            return _executables.NumbaKernel(kernel)
        if not _executables.is_cupy_kernel(kernel):
            raise _executables.not_a_kernel(kernel)
        is_made_for_them = kernel is not self._definition.kernel
        return _executables.cupy_function(
            kernel, {} if is_made_for_them else self._definition.configurations[index]
        )

    def _executable(self, index: int) -> Executable:
        return self._definition.executables[self.ordinal, index]

    def _record(self, index: int) -> Build:
        values, work = self._definition.configurations[index], self._work
        launch = _ANY_LAUNCH
        if work.grid is not None:
            launch = launch._replace(
                grid=_dimensions(work.grid, values, "grid"),
                block=_dimensions(work.block, values, "block"),
            )
        build = self._executable(index).build(launch, self._arguments)
        build.fields["launch"]["shared_bytes"] = whole(
            _value(work.shared_bytes, values), "shared_bytes"
        )
        if work.grid is None:
            build.fields["launch"] = self._launches(index, build)["default"]
        parameters = build.code.parameters or [{"writes": True}] * len(build.fields["arguments"])
        self._written = sorted(
            {
                position
                for each, parameter in enumerate(parameters)
                if parameter["writes"]
                for position in self._arrays_in(build, each)
            }
        )
        return build

    def _arrays_in(self, build: Build, parameter: int) -> list[int]:
        """The positions of the arguments that one of the kernel's parameters points into."""
        address = int.from_bytes(bytes.fromhex(build.fields["arguments"][parameter]), "little")
        return [
            i
            for i, each in self._arrays()
            if 0 <= address - (view := view_of(each)).address < view.bytes
        ]

    def _name_of_variants(self) -> str:
        definition = self._definition
        kernel = definition.kernel
        text = kernel.code if _executables.is_cupy_kernel(kernel) else kernel
        if isinstance(kernel, os.PathLike):
            with open(kernel, "rb") as file:
                text = file.read()
        contract = definition.contract
        declared = bytes(to_struct(contract)) if isinstance(contract, Contract) else contract
        kinds = kinds_of(self._arguments, with_extents=False)
        # An integer that is not among the lengths may choose what the kernel does.
        switches = [
            int(each)
            for i, each in enumerate(self._arguments)
            if isinstance(each, numbers.Integral) and i not in self._lengths and not self._work.size
        ]
        functions = [each for each in self._work if callable(each)]
        parts = (
            text,
            definition.options,
            declared,
            functions,
            kinds,
            switches,
            vars(self.criteria),
            self.cold,
        )
        return f"{definition.name}@{digest(parts)}"

    def _arrays(self) -> list[tuple[int, Any]]:
        return [(i, each) for i, each in enumerate(self._arguments) if is_array(each)]

    def views(self, whole: bool) -> list[dict[str, Any]]:
        return [
            view_of(each, whole)._asdict()
            | {"name": f"arguments[{i}]", "is_ignored": i in self.criteria.ignore}
            for i, each in self._arrays()
        ]

    @contextlib.contextmanager
    def with_right_results(self) -> Iterator[None]:
        with contextlib.ExitStack() as undoing:
            undoing.callback(_driver.require, "cuCtxSynchronize")
            undoing.enter_context(
                restoring(each for _, each in self._arrays() if not isinstance(each, Staged))
            )
            for each in self._arguments:
                if isinstance(each, Staged):
                    undoing.callback(each.upload)
            self._run_reference()
            yield

    def _run_reference(self) -> None:
        assert self.criteria.reference
        own = [each.array.copy() if isinstance(each, Staged) else each for each in self._arguments]
        own = [each.data if is_tensor(each) else each for each in own]
        returned = self.criteria.reference(*own)
        if (
            returned is not None
            and not isinstance(returned, dict)
            and not any(returned is each for each in own)
        ):
            if len(self._written) != 1:
                raise TypeError(
                    f"the kernel may write the arguments {self._written}, so its reference must "
                    "return a dictionary by position"
                )
            returned = {self._written[0]: returned}
        for position, values in returned.items() if isinstance(returned, dict) else ():
            assign(own[position], values)
        for each, values in zip(self._arguments, own, strict=True):
            if isinstance(each, Staged):
                each.upload(values)
        _driver.require("cuCtxSynchronize")

    def free_cached_memory(self) -> None:
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        if cupy := sys.modules.get("cupy"):
            cupy.get_default_memory_pool().free_all_blocks()

    def progressed(self, fraction: float) -> None:
        self._bar.show("measuring", fraction)


def kinds_of(arguments: Sequence[Any], with_extents: bool = True) -> tuple[Any, ...]:
    """The arguments' types and, if wanted, all else but their addresses, contents and floats."""
    kinds: list[Any] = []
    for each in arguments:
        each = each.array if isinstance(each, Staged) else each
        kind = str(getattr(each, "dtype", type(each).__name__))
        if getattr(each, "shape", ()) != () or is_array(each):
            layout = (tuple(each.shape), each.stride() if hasattr(each, "stride") else each.strides)
            kinds.append((kind, layout if with_extents else len(each.shape)))
        elif not with_extents or "float" in kind or "complex" in kind:
            kinds.append(kind)
        else:
            kinds.append((kind, each.tobytes() if hasattr(each, "tobytes") else each))
    return tuple(kinds)


def _lengths_among(arguments: Sequence[Any]) -> list[int]:
    """The positions of the first three integers that are large enough to be lengths."""
    return [
        i
        for i, each in enumerate(arguments)
        if isinstance(each, numbers.Integral) and _LEAST_LENGTH <= int(each) <= MAX_EXTENT
    ][:3]


def _shape_of(array: Any) -> tuple[int, ...]:
    return tuple((array.array if isinstance(array, Staged) else array).shape)


def _value(given: Any, parameters: dict[str, Any]) -> Any:
    return given(parameters) if callable(given) else given


def _dimensions(given: Extents, parameters: dict[str, Any], what: str) -> Triple:
    return padded(extents(_value(given, parameters), f"a {what}", MAX_UINT32, least=1))


def _launch_of(fields: dict[str, Any], strategy: Any, origin: Any) -> Launch:
    return Launch(
        tuple(fields["grid"]), tuple(fields["block"]), fields["shared_bytes"], strategy, origin
    )


def _build_errors() -> tuple[type[Exception], ...]:
    cupy = sys.modules.get("cupy")
    return TuningError, CudaError, *([cupy.cuda.compiler.CompileException] if cupy else [])
