"""Runs the examples on a real GPU."""

import os
import sys
import tempfile
import unittest

from built import BUILD, PACKAGE, ROOT, require_gpu_and, run

import gridtune


class Examples(unittest.TestCase):
    def setUp(self):
        home = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(home.cleanup)
        self.daemon = gridtune.Daemon(home=home.name)
        self.addCleanup(self.daemon.stop)
        path = os.pathsep.join(filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")]))
        self.env = os.environ | {"GRIDTUNE_HOME": home.name, "PYTHONPATH": path}

    def run_example(self, name, framework):
        require_gpu_and(framework)
        return run(sys.executable, "-B", ROOT / f"examples/python/{name}.py", env=self.env)

    def check_launch(self, framework):
        out = self.run_example(f"saxpy_{framework}", framework)
        (winner,) = self.daemon.results()
        self.assertIn(f"grid {winner.grid}, block {winner.block}: right", out)

    def test_served_cubin(self):
        require_gpu_and("cupy")
        plugin = BUILD / "plugins/matmul/matmul.toml"
        (winner,) = self.daemon.tune(plugin, sizes=[(2000, 2000, 2000)], evaluations=16).results
        out = self.run_example("matmul_served", "cupy")
        self.assertIn(f"tuned launch with {winner.parameters}: right", out)

    def test_cupy(self):
        self.check_launch("cupy")

    def test_numba(self):
        self.check_launch("numba")

    def test_triton(self):
        out = self.run_example("saxpy_triton", "triton")
        (winner,) = self.daemon.results()
        self.assertIn(f"BLOCK={winner.parameters['BLOCK']}: right", out)
