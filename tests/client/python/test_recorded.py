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

NUMBA = """
import numpy
from numba import cuda
@cuda.jit
def halve(x, y):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        y[i] = x[i] / 2
n = 1 << 23
x = cuda.to_device(numpy.linspace(1, 2, n, dtype=numpy.float32))
y = cuda.device_array_like(x)
for _ in range(30):
    halve[64, 32](x, y)
print(float(y.copy_to_host().sum()))
"""

TORCH = """
import torch
torch.manual_seed(1)
x = torch.randn(2048, 2048, device="cuda")
for _ in range(30):
    y = torch.softmax(torch.tanh(x), dim=1)
print(float(y[7].max()))
"""


class Recorded(unittest.TestCase):
    def record(self, framework, script, *flags):
        """Returns the report's rows, once the script has printed what it prints alone."""
        require_gpu_and(framework)
        home = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(home.cleanup)
        gridtune = BUILD / "bin/gridtune"
        env = os.environ | {"GRIDTUNE_HOME": home.name}
        self.addCleanup(run, gridtune, "stop", env=env)
        program = [sys.executable, "-c", script]
        ended = subprocess.run(
            [gridtune, "record", "--tune", "--json", *flags, "--", *program],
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

    def expect_a_proved_gain(self, framework, script):
        advice = self.advice_on(self.record(framework, script), "halve")
        self.assertEqual((advice["proved"], advice["reason"]), (True, ""))
        self.assertGreater(advice["gain"]["launch"]["block"][0], 32)
        self.assertFalse(advice["gain"]["contract"]["axes"][0]["block_divides"])
        self.assertTrue(advice["gain"]["bit_identical"])
        return advice

    def test_cupy(self):
        self.expect_a_proved_gain("cupy", CUPY)

    def test_numba(self):
        self.assertTrue(self.expect_a_proved_gain("numba", NUMBA)["freedoms"]["capped_grid"])

    def test_torch(self):
        rows = self.record("torch", TORCH)
        # Both have their block built in, whether or not the wheel has PTX for this GPU.
        for kernel in ("tanh", "softmax"):
            advice = self.advice_on(rows, kernel)
            self.assertIsNone(advice["gain"])
            self.assertNotEqual(advice["reason"], "")

    def test_torch_by_experiment(self):
        rows = self.record("torch", TORCH, "--unproved")
        # The first has its pointers inside a struct.
        for kernel in ("tanh", "softmax"):
            self.assertIsNone(self.advice_on(rows, kernel)["gain"])
