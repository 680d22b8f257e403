"""Runs the tests in frameworks/ on a real GPU, each in a process that has no fake driver."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from built import BUILD, PACKAGE, ROOT, require_gpu_and, run

import gridtune


class Frameworks(unittest.TestCase):
    def run_with(self, framework):
        require_gpu_and(framework)
        home = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(home.cleanup)
        daemon = gridtune.Daemon(BUILD / "bin/gridtune", home=home.name)
        self.addCleanup(daemon.stop)
        daemon.tune(ROOT / "tests/gpu/client/mix/mix.toml")

        path = os.pathsep.join(filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")]))
        env = os.environ | {"GRIDTUNE_HOME": home.name, "PYTHONPATH": path}
        script = Path(__file__).parent / f"frameworks/with_{framework}.py"
        run(sys.executable, "-B", script, "-v", env=env, timeout=300)

    def test_cupy(self):
        self.run_with("cupy")

    def test_numba(self):
        self.run_with("numba")

    def test_torch(self):
        self.run_with("torch")
