"""Tunes bundled kernels on a real GPU, and runs the examples with their winners."""

import os
import sys
import tempfile
import unittest

from built import BUILD, PACKAGE, ROOT, require_gpu_and, run

import gridtune


class Examples(unittest.TestCase):
    def run_example(self, name, framework, plugin, **sweep):
        require_gpu_and(framework)
        if not plugin.exists():
            self.skipTest(f"{plugin} was not built")
        home = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(home.cleanup)
        daemon = gridtune.Daemon(BUILD / "bin/gridtune", home=home.name)
        self.addCleanup(daemon.stop)
        (winner,) = daemon.tune(plugin, **sweep).results

        path = os.pathsep.join(filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")]))
        env = os.environ | {"GRIDTUNE_HOME": home.name, "PYTHONPATH": path}
        return winner, run(sys.executable, "-B", ROOT / f"examples/python/{name}.py", env=env)

    def check(self, framework):
        plugin = BUILD / "plugins/saxpy.so"
        winner, out = self.run_example(f"saxpy_{framework}", framework, plugin, sizes=[1 << 24])
        self.assertIn(f"grid {winner.grid}, block {winner.block}, origin tuned", out)
        self.assertIn("the result matches NumPy's", out)

    def test_served_cubin(self):
        plugin = BUILD / "plugins/matmul/matmul.toml"
        sweep = {"sizes": [(2000, 2000, 2000)], "evaluations": 16}
        winner, out = self.run_example("matmul_served", "cupy", plugin, **sweep)
        self.assertIn(f"tuned launch with {winner.parameters}: right", out)

    def test_cupy(self):
        self.check("cupy")

    def test_numba(self):
        self.check("numba")
