"""Rewritten code, which a `TunedKernel` launches in place of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._builds import Build
from ._executables import Executable, launch_function
from ._handle import Launch


def can_be_rewritten(original: Executable, build: Build, arguments: Sequence[Any]) -> bool:
    """Only if gridtune can pass the arguments as the kernel's own library does."""
    try:
        packed = original.packed(arguments, build.code)
    except TypeError:
        return False
    return bool(build.code.ptx and [each.hex() for each in packed] == build.fields["arguments"])


@dataclass(frozen=True)
class Rewritten:
    handle: int
    real_launch: Launch
    last_argument: bytes
    folded: list[dict[str, int]]  # the fields of each FoldedArgument
    text: str

    def launch(self, stream: int, packed: list[bytes]) -> bool:
        """Launches nothing, and returns False, if a folded argument has another value."""
        for each in self.folded:
            part = packed[each["parameter"]][each["offset"] :][: each["length"]]
            if int.from_bytes(part, "little") != each["value"]:
                return False
        launch_function(self.handle, self.real_launch, stream, [*packed, self.last_argument])
        return True
