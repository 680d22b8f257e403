"""`gridtune record --tune` on scripts that know nothing of gridtune, on a real GPU."""

import json
import os
import subprocess
import sys
import tempfile
import unittest

from built import BUILD, require_gpu_and, run

CUPY = '''
import cupy
halve = cupy.RawKernel("""
extern "C" __global__ void halve(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / 2;
}""", "halve")
n = 1 << 23
x = cupy.linspace(1, 2, n, dtype=cupy.float32)
y = cupy.zeros_like(x)
for _ in range(30):
    halve((n // 32,), (32,), (x, y, n))
print(float(y.sum()))
'''

TORCH = """
import torch
torch.manual_seed(1)
x = torch.randn(2048, 2048, device="cuda")
for _ in range(30):
    y = torch.softmax(torch.tanh(x), dim=1)
print(float(y[7].max()))
"""


class Recorded(unittest.TestCase):
    def record(self, framework, script):
        """Returns the report's rows, once the script has printed what it prints alone."""
        require_gpu_and(framework)
        home = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(home.cleanup)
        gridtune = BUILD / "bin/gridtune"
        env = os.environ | {"GRIDTUNE_HOME": home.name}
        self.addCleanup(run, gridtune, "stop", env=env)
        program = [sys.executable, "-c", script]
        ended = subprocess.run(
            [gridtune, "record", "--tune", "--json", "--", *program],
            env=env,
            capture_output=True,
            text=True,
        )
        self.assertEqual(ended.returncode, 0, ended.stderr)
        self.assertIn(run(*program), ended.stderr)
        report = json.loads(ended.stdout)
        self.assertEqual(report["notes"], [])
        return report["kernels"]

    def advice_on(self, rows, part_of_symbol):
        (row,) = [row for row in rows if part_of_symbol in row["symbol"]]
        self.assertEqual(row["launches"], 30)
        self.assertGreater(row["time_ns"], 0)
        self.assertEqual((row["obstacle"], row["advice"]["obstacle"]), ("", ""))
        return row["advice"]

    def test_cupy(self):
        gain = self.advice_on(self.record("cupy", CUPY), "halve")["gain"]
        self.assertGreater(gain["launch"]["block"][0], 32)
        self.assertTrue(gain["bit_identical"])

    def test_torch(self):
        rows = self.record("torch", TORCH)
        # Both have their block built in. The first has its pointers inside a struct.
        for kernel in ("tanh", "softmax"):
            self.assertIsNone(self.advice_on(rows, kernel)["gain"])
