"""Triton's autotuner, with gridtune's search, verification and storage. See docs/triton.md.

from gridtune.triton import autotune  # in place of triton.autotune
"""

from . import _release as _release  # This refuses a Triton that cannot work.
from ._autotuner import Autotuner, autotune, install

__all__ = ["Autotuner", "autotune", "install"]
