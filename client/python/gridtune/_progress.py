"""A progress bar on standard error."""

import sys

_WIDTH = 30


class ProgressBar:
    """If `is_shown` is None, it shows only in a terminal or a notebook."""

    def __init__(self, title: str, is_shown: bool | None) -> None:
        if is_shown is None:
            is_shown = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._title, self._is_shown = title, is_shown
        self._drawn = 0

    def show(self, step: str, fraction: float) -> None:
        self._draw(
            f"{self._title}: {step} [{'#' * round(fraction * _WIDTH):{_WIDTH}}] {fraction:4.0%}"
        )

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        if self._is_shown:
            print(f"\r{line:{self._drawn}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self._drawn = len(line)
