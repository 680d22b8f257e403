"""Tests tuning from Python on a real GPU, with a process and a home for each file."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from built import PACKAGE, require_gpu_and, run

import gridtune


class Tuning(unittest.TestCase):
    def run_script(self, name, *frameworks):
        for framework in frameworks:
            require_gpu_and(framework)
        home = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(home.cleanup)
        self.addCleanup(gridtune.Daemon(home=home.name).stop)
        Path(home.name, "settings.toml").write_text('launch_timeout = "1s"\n')
        path = os.pathsep.join(filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")]))
        env = os.environ | {"GRIDTUNE_HOME": home.name, "PYTHONPATH": path}
        run(
            sys.executable,
            "-B",
            Path(__file__).parent / "tuning" / name,
            "-v",
            env=env,
            timeout=500,
        )

    def test_triton_calls(self):
        self.run_script("triton_calls.py", "torch", "triton")

    def test_triton_faults(self):
        self.run_script("triton_faults.py", "torch", "triton")

    def test_triton_traps(self):
        self.run_script("triton_traps.py", "torch", "triton")

    def test_triton_winners(self):
        self.run_script("triton_winners.py", "torch", "triton")

    def test_other_kernels(self):
        self.run_script("other_kernels.py", "torch", "cupy", "numba", "pandas")
