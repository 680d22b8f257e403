"""Starts sweeps and reads results, through the `gridtune` program's JSON."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterable
from typing import Any

from ._errors import CommandError, SweepError
from ._library import PACKAGE, what_is_missing
from ._records import Details, Job, Plugin, Result, Sweep, decode
from ._values import MAX_EXTENT, Extents, extents, text, whole

Name = str | os.PathLike[str]

# Each poll starts a process, and a sweep takes seconds.
_POLL_SECONDS = 0.1


class Daemon:
    """The daemon that `program` talks to, and starts if need be. `home` is GRIDTUNE_HOME."""

    def __init__(self, program: Name | None = None, *, home: Name | None = None) -> None:
        own = PACKAGE / "bin/gridtune"
        self._program = _argument(program or (own if own.exists() else "gridtune"))
        self._home = {} if home is None else {"GRIDTUNE_HOME": os.path.abspath(_argument(home))}

    def add_plugins(self, *paths: Name, bundled: bool = False) -> list[Plugin]:
        """Registers plugin files, folders of them, or those that come with gridtune."""
        reply = self._ask(["plugin", "add", *_flags(bundled=bundled)], paths)
        return [decode(Plugin, plugin) for plugin in reply["plugins"]]

    def tune(
        self,
        *kernels: Name,
        sizes: Iterable[Extents | str] = (),
        exhaustive: bool = False,
        cold: bool = False,
        counters: bool = False,
        budget: float | str | None = None,
        evaluations: int | None = None,
        device: int | str | None = None,
        detach: bool = False,
        rewrites: bool = True,
    ) -> Sweep:
        """Tunes these kernels or plugin files, or else every registered kernel.

        `budget` is in seconds, or a text such as "2m". `evaluations` bounds the search among
        compile-time parameters. With `detach`, the sweep holds only its job. Otherwise an
        interrupt cancels the job, and a failed size raises SweepError.
        """
        if isinstance(sizes, str | bytes) or not isinstance(sizes, Iterable):
            raise TypeError(f"sizes is a list of sizes, such as [{sizes!r}]")
        command = ["tune", *(f"--size={_size(size)}" for size in sizes), *_device(device)]
        command += _flags(exhaustive=exhaustive, cold=cold, counters=counters, detach=detach)
        command += [] if rewrites else ["--no-rewrites"]
        if budget is not None:
            duration = text(budget, "a budget") if isinstance(budget, str) else f"{budget:f}s"
            command.append(f"--budget={duration}")
        if evaluations is not None:
            command.append(f"--evaluations={evaluations}")
        reply = self._run(command, kernels)
        if "error" not in reply:
            return decode(Sweep, reply)
        if "job" in reply:
            raise SweepError(reply["error"], decode(Sweep, reply))
        raise CommandError(reply["error"])

    def jobs(self) -> list[Job]:
        """Lists the jobs, newest first."""
        return [decode(Job, job) for job in self._ask(["jobs"])["jobs"]]

    def wait(self, job: Job | int, timeout: float | None = None) -> Job:
        """Returns the job once it is done, failed or cancelled, or raises TimeoutError."""
        wanted = _job_id(job)
        start = time.monotonic()
        while True:
            found = next((known for known in self.jobs() if known.id == wanted), None)
            if found is None:
                raise CommandError(f"the daemon lists no job {wanted}")
            if found.finished:
                return found
            if timeout is not None and time.monotonic() - start >= timeout:
                raise TimeoutError(f"job {wanted} is still {found.state}")
            time.sleep(_POLL_SECONDS)

    def cancel(self, job: Job | int) -> Job:
        """Cancels a job. Finished sizes are kept."""
        return decode(Job, self._ask(["cancel"], [str(_job_id(job))])["job"])

    def results(self, kernel: str | None = None) -> list[Result]:
        """The winners on every device, of one kernel or of all."""
        return [
            decode(Result, winner)
            for listed in self._ask(["list"])["kernels"]
            for device in listed["devices"]
            for winner in device["winners"]
            if kernel in (None, winner["kernel"])
        ]

    def show(
        self, kernel: str, size: Extents | str | None = None, *, device: int | str | None = None
    ) -> Details:
        """The measurements of the tuned size nearest to `size`, or else of the largest."""
        command = ["show", *_device(device), *([] if size is None else [f"--size={_size(size)}"])]
        return decode(Details, self._ask(command, [kernel]))

    def stop(self) -> bool:
        """Cancels all jobs and stops the daemon. False if none ran."""
        return bool(self._ask(["stop"])["stopped"])

    def _ask(self, command: list[str], names: Iterable[Name] = ()) -> dict[str, Any]:
        reply = self._run(command, names)
        if "error" in reply:
            raise CommandError(reply["error"])
        return reply

    def _run(self, command: list[str], names: Iterable[Name]) -> dict[str, Any]:
        operands = [_argument(name) for name in names]
        try:
            process = subprocess.Popen(
                # After "--", a name that begins with a dash is still a name.
                [self._program, "--json", *command, *(["--", *operands] if operands else [])],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | self._home,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise CommandError(
                f"cannot run {self._program!r}: {error.strerror}; give Daemon the program's path, "
                f"or {what_is_missing()}"
            ) from None
        with process:
            try:
                out, err = process.communicate()
            except BaseException:
                # A notebook may interrupt this process alone.
                process.send_signal(signal.SIGINT)
                process.communicate()
                raise
        try:
            reply = json.loads(out)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            said = err.strip().rpartition("\n")[2] or "it printed no JSON object"
            raise CommandError(f"{self._program} ended with status {process.returncode}: {said}")
        return reply


def _argument(name: Name) -> str:
    """A Path is made absolute, so that it is never taken for a kernel's name."""
    return text(os.path.abspath(name) if isinstance(name, os.PathLike) else name, "a name or path")


def _flags(**flags: bool) -> list[str]:
    return [f"--{name}" for name, wanted in flags.items() if wanted]


def _size(size: Extents | str) -> str:
    if isinstance(size, str):
        return text(size, "a size")
    return "x".join(map(str, extents(size, "a size", MAX_EXTENT)))


def _device(device: int | str | None) -> list[str]:
    if device is None:
        return []
    return [f"--device={(text if isinstance(device, str) else whole)(device, 'a device')}"]


def _job_id(job: Job | int) -> int:
    return job.id if isinstance(job, Job) else whole(job, "a job's id", MAX_EXTENT)
