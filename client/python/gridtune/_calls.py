"""Reaches the C++ that tunes a call: libgridtune-calls in this process, and the daemon."""

import ctypes
import functools
import json
import os
import socket
from collections.abc import Callable
from typing import Any

from ._daemon import Daemon
from ._errors import CommandError, TuningError
from ._library import PACKAGE, what_is_missing

_PROTOCOL = 1


@functools.cache
def entry_point() -> Any:
    path = PACKAGE / "libgridtune-calls.so"
    if not path.exists():
        raise TuningError(f"this installation of gridtune cannot tune: {what_is_missing()}")
    function = ctypes.CDLL(str(path)).gridtune_calls
    function.restype = ctypes.c_char_p
    return function


def call(function: str, *blobs: bytes, **arguments: Any) -> Any:
    """Calls a function of client/python/calls/functions.hpp, which does not hold the GIL."""
    pointers = (ctypes.c_char_p * len(blobs))(*blobs)
    lengths = (ctypes.c_size_t * len(blobs))(*map(len, blobs))
    encoded = json.dumps(arguments).encode()
    reply = json.loads(
        entry_point()(function.encode(), encoded, pointers, lengths, ctypes.c_size_t(len(blobs)))
    )
    if "error" in reply:
        raise TuningError(reply["error"])
    return reply["result"]


def request(
    command: str, on_progress: Callable[[float], None] | None = None, **arguments: Any
) -> Any:
    """Runs a command of docs/internals/protocol.md. An interrupt hangs up, which cancels a job."""
    if (descriptor := call("connect_to_daemon")) is None:
        Daemon().jobs()  # This starts it.
        if (descriptor := call("connect_to_daemon")) is None:
            raise CommandError("the daemon ended as soon as it had started")
    line = json.dumps({"protocol": _PROTOCOL, "command": command, "arguments": arguments}) + "\n"
    with socket.socket(fileno=descriptor) as daemon, daemon.makefile("rb") as replies:
        daemon.settimeout(None)
        try:
            _send(daemon, line.encode(), arguments.get("path"))
            for reply in map(json.loads, replies):
                if "error" in reply:
                    raise CommandError(reply["error"])
                if "result" in reply:
                    return reply["result"]
                if on_progress:
                    on_progress(reply["progress"]["fraction"])
        except (OSError, ValueError) as error:
            raise CommandError(f"the connection to the daemon broke: {error}") from None
    raise CommandError("the daemon ended before it answered")


def _send(daemon: socket.socket, line: bytes, path: str | os.PathLike[str] | None) -> None:
    if path is not None:
        with open(path, "rb") as file:
            line = line[socket.send_fds(daemon, [line], [file.fileno()]) :]
    daemon.sendall(line)
