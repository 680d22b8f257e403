"""`gridtune record --tune` and `gridtune run` on scripts that know nothing of them, on a GPU."""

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

# It trains through cuBLAS, in a graph that has a kernel of its own among PyTorch's.
TRAINING = '''
import cupy, torch
clip = cupy.RawKernel("""
extern "C" __global__ void clip(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = 0.999f * fminf(x[i], 1);
}""", "clip")
torch.manual_seed(1)
model = torch.nn.Sequential(torch.nn.Linear(2048, 2048), torch.nn.GELU(), torch.nn.Linear(2048, 8))
weights = model.cuda()[0].weight
x, y = torch.randn(256, 2048, device="cuda"), torch.randn(256, 8, device="cuda")
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
def step():
    optimiser.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    loss.backward()
    optimiser.step()
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        clip((weights.numel() // 32,), (32,), (weights.data_ptr(), weights.numel()))
    return loss.detach()
with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda.synchronize()
    for _ in range(10):
        step()
    torch.cuda.synchronize()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    loss = step()
for _ in range(20):
    graph.replay()
print(loss.item().hex(), weights.double().sum().item().hex())
'''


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
        alone = run(*program)

        def rows_of(*command):
            words = [gridtune, *command, "--json", "--", *program]
            ended = subprocess.run(words, env=env, capture_output=True, text=True)
            self.assertEqual(ended.returncode, 0, ended.stderr)
            self.assertIn(alone, ended.stderr)
            report = json.loads(ended.stdout)
            self.assertEqual(report["notes"], [])
            return report["kernels"]

        self.rows_of = rows_of
        return rows_of("record", "--tune", *flags)

    def expect_to_be_served(self, kernel):
        rows = [row for row in self.rows_of("run") if kernel in row["symbol"]]
        changed = [row["launches"] for row in rows if row["asked"] not in (None, row["launch"])]
        self.assertEqual(changed, [30])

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
        self.expect_to_be_served("halve")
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

    def test_training_with_cublas_and_a_graph(self):
        require_gpu_and("cupy")
        self.assertIsNotNone(self.advice_on(self.record("torch", TRAINING), "clip")["gain"])
        self.expect_to_be_served("clip")

    def test_torch_by_experiment(self):
        rows = self.record("torch", TORCH, "--unproved")
        # The first has its pointers inside a struct.
        for kernel in ("tanh", "softmax"):
            self.assertIsNone(self.advice_on(rows, kernel)["gain"])
