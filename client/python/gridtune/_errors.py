"""The package's exceptions. A bad argument raises TypeError or ValueError instead."""

from ._records import Sweep


class Error(Exception):
    """The base class of the package's exceptions."""


class ContractError(Error):
    """No launch can satisfy the contract."""


class RefusedError(Error):
    """No launch within the contract covers the size."""


class NotTunedError(Error):
    """GRIDTUNE_REQUIRE is set, and the table has no winner to serve."""


class CudaError(Error):
    """The driver refused a function, a launch or a stream."""


class TuningError(Error):
    """A call cannot be tuned: its source does not compile, or nothing of it can be verified."""


class TuningWarning(UserWarning):
    """A kernel is launched although it could not be tuned."""


class CommandError(Error):
    """The `gridtune` program failed, or could not be run."""


class SweepError(CommandError):
    """A sweep failed or was cancelled. `sweep` holds the sizes that it finished."""

    def __init__(self, message: str, sweep: Sweep) -> None:
        super().__init__(message, sweep)  # both, so that it can be pickled
        self.sweep = sweep

    def __str__(self) -> str:
        return str(self.args[0])
