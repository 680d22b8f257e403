"""Has the daemon tune one call, on copies of its arrays."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _driver, _streams
from ._arrays import snapshot
from ._builds import Build
from ._calls import call, request
from ._errors import CommandError, TuningError
from ._values import Triple

# A worker holds each array three times, beside the snapshot, and has a context of its own.
_COPIES = 4
_WORKER_BYTES = 1 << 30
# Kernels share this many lock files, so that these do not pile up.
_LOCKS = 64
# Beyond this, the process that tunes the same kernel may be suspended, and is not waited for.
_LONGEST_WAIT_SECONDS = 120
_POLL_SECONDS = 0.01
# A reference or a hook may launch another kernel, even on another thread, as autograd does.
_holding_a_lock = threading.Lock()


@dataclass(frozen=True)
class Criteria:
    """What a user may say about a right result."""

    reference: Callable[..., Any] | None = None
    tolerance: tuple[float, float] | None = None  # relative and absolute
    ignore: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        if self.reference is not None and not callable(self.reference):
            raise TypeError("reference is a function of the kernel's arguments")
        pair = self.tolerance
        if pair is not None and not (
            isinstance(pair, Sequence) and len(pair) == 2 and min(pair) >= 0
        ):
            raise ValueError(f"tolerance is a pair (relative, absolute), not {pair!r}")


@dataclass
class NotTuned(Exception):
    reason: str
    measurements: list[dict[str, Any]] = field(default_factory=list)
    is_transient: bool = False  # it says nothing about the kernel: memory or the daemon was lacking

    def __str__(self) -> str:
        return self.reason

    @property
    def has_run(self) -> bool:
        return any(each["outcome"] == "ok" for each in self.measurements)

    def is_kernels_fault(self, called: Call) -> bool:
        """Whether its builds disagree with each other, or with the user's reference."""
        return not self.is_transient and (self.has_run or called.criteria.reference is not None)


class Call(ABC):
    """One call of a kernel, with the program's own arguments."""

    name: str
    size: Triple
    dimensions: int
    ordinal: int
    stream: int
    criteria: Criteria
    cold: bool

    @abstractmethod
    def views(self, whole: bool) -> list[dict[str, Any]]:
        """The fields of a CallArray for each array. `whole` takes all that they may reach."""

    @abstractmethod
    def with_right_results(self) -> contextlib.AbstractContextManager[None]:
        """Within this, the arrays hold what the user's reference gives."""

    def free_cached_memory(self) -> None:  # noqa: B027
        """Has the arrays' library give back what it holds unused."""

    def progressed(self, fraction: float) -> None:  # noqa: B027
        """Hears how far a sweep has come."""

    @property
    def gpu(self) -> dict[str, Any]:
        described: dict[str, Any] = call("describe_gpu", ordinal=self.ordinal)
        return described

    @property
    def is_captured(self) -> bool:
        return _streams.is_capturing(self.stream or _streams.LEGACY)


def is_frozen() -> bool:
    return bool(os.environ.get("GRIDTUNE_TABLE"))


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


@contextlib.contextmanager
def turn_to_tune(called: Call) -> Iterator[None]:
    """Has a worker start, and waits until no other process tunes this kernel. Raises NotTuned for
    whatever keeps the call from being tuned."""
    gpu = called.gpu["uuid"]
    # Work on the stream may wait for another process, which must then not be waiting for the lock.
    _driver.require("cuStreamSynchronize", ctypes.c_void_p(called.stream))
    _require_memory(called, called.views(False))
    try:
        request("keep_worker", gpu=gpu)
        with _lock(called.name):
            yield
    except (CommandError, OSError) as error:
        raise NotTuned(str(error), is_transient=True) from None
    finally:
        free, total = _memory()
        if free < total / 4:
            with contextlib.suppress(CommandError):
                request("end_worker", gpu=gpu)


def sweep(called: Call, builds: list[Build], **fields: Any) -> tuple[Any, list[dict[str, Any]]]:
    """Returns the result and the measurements, or raises NotTuned. `fields` are of a C++ Call."""
    try:
        return _sweep_once(called, builds, fields, whole=False)
    except NotTuned as first:
        if first.is_transient or first.has_run:
            raise
        # The kernel may reach beyond its views, or write only a part of an output.
        try:
            return _sweep_once(called, builds, fields, whole=True)
        except NotTuned as second:
            raise (first if second.is_transient else second) from None


def _sweep_once(
    called: Call, builds: list[Build], fields: dict[str, Any], whole: bool
) -> tuple[Any, list[dict[str, Any]]]:
    views = called.views(whole)
    _require_memory(called, views)
    criteria = called.criteria
    relative, absolute = criteria.tolerance or (-1, 0)
    described = {
        "kernel": {"name": called.name},
        "size": called.size,
        "builds": [
            own | {"cubin_hash": code.cubin_hash, "code_hash": code.hash} for code, own in builds
        ],
        "relative_tolerance": relative,
        "absolute_tolerance": absolute,
        **fields,
    }
    with contextlib.ExitStack() as held:
        with _as_passing():
            taken = held.enter_context(snapshot(views, called.stream, bool(criteria.reference)))
        if criteria.reference:
            with called.with_right_results():
                call("keep_expected", snapshot=taken)
        with _as_passing():
            path = call(
                "write_call_file",
                *(build.code.cubin for build in builds),
                snapshot=taken,
                call=described,
                dimensions=called.dimensions,
                access=[[] if whole else build.code.parameters for build in builds],
            )
        options = {"cache": "cold" if called.cold else "warm"}
        reply = request(
            "tune_call", called.progressed, path=path, gpu=called.gpu["uuid"], options=options
        )
    request("keep_worker", gpu=called.gpu["uuid"])
    report = reply["report"]
    if report["results"]:
        return report["results"][0], reply["measurements"]
    if not report["failures"]:
        raise NotTuned(report["job"]["error"] or "its job was cancelled", is_transient=True)
    failure = report["failures"][0]
    raise NotTuned(failure["reason"], reply["measurements"], failure["deferred"])


@contextlib.contextmanager
def _as_passing() -> Iterator[None]:
    try:
        yield
    except TuningError as error:
        raise NotTuned(str(error), is_transient=True) from None


def _memory() -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    _driver.require("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def _require_memory(called: Call, views: list[dict[str, Any]]) -> None:
    distinct = {(view["address"], view["bytes"]) for view in views}
    needed = _COPIES * sum(length for _, length in distinct) + _WORKER_BYTES
    if _memory()[0] < needed:
        called.free_cached_memory()
    if (free := _memory()[0]) < needed:
        raise NotTuned(
            f"tuning needs {needed >> 20} MiB of the GPU's memory, and {free >> 20} MiB are free",
            is_transient=True,
        )


@contextlib.contextmanager
def _lock(kernel: str) -> Iterator[None]:
    if not _holding_a_lock.acquire(blocking=False):
        yield
        return
    with contextlib.ExitStack() as held:
        held.callback(_holding_a_lock.release)
        folder = os.path.join(call("daemon_folder"), "call-locks")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        path = os.path.join(folder, str(zlib.crc32(kernel.encode()) % _LOCKS))
        file = held.enter_context(open(path, "a"))
        # A child that is forked meanwhile has the file too, so closing it would not do.
        held.callback(fcntl.flock, file, fcntl.LOCK_UN)
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(_POLL_SECONDS)
        yield
