"""Tuned launches for CUDA kernels. docs/python.md is the manual.

tuned = gridtune.tune(source, [a, x, y, n])
tuned(a, x, y, n)
"""

from ._contract import (
    Axis,
    Contract,
    Index,
    contract,
    per_block,
    per_block_row,
    per_thread,
    per_warp,
    unmapped,
)
from ._daemon import Daemon
from ._driver import Device
from ._errors import (
    CommandError,
    ContractError,
    CudaError,
    Error,
    NotTunedError,
    RefusedError,
    SweepError,
    TuningError,
    TuningWarning,
)
from ._formula import (
    Formula,
    block_threads,
    block_warps,
    block_x,
    block_y,
    block_z,
    size_x,
    size_y,
    size_z,
)
from ._handle import Launch
from ._kernel import Kernel
from ._library import library_version
from ._records import Counters, Details, Failure, Job, Measurement, Plugin, Result, Sweep
from ._served import Choice, ServedKernel
from ._tune import TunedKernel, tune

__all__ = [
    "Axis",
    "Choice",
    "CommandError",
    "Contract",
    "ContractError",
    "Counters",
    "CudaError",
    "Daemon",
    "Details",
    "Device",
    "Error",
    "Failure",
    "Formula",
    "Index",
    "Job",
    "Kernel",
    "Launch",
    "Measurement",
    "NotTunedError",
    "Plugin",
    "RefusedError",
    "Result",
    "ServedKernel",
    "Sweep",
    "SweepError",
    "TunedKernel",
    "TuningError",
    "TuningWarning",
    "block_threads",
    "block_warps",
    "block_x",
    "block_y",
    "block_z",
    "contract",
    "library_version",
    "per_block",
    "per_block_row",
    "per_thread",
    "per_warp",
    "size_x",
    "size_y",
    "size_z",
    "tune",
    "unmapped",
]
