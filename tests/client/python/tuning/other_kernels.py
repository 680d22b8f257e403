"""gridtune.tune on CUDA source, CuPy kernels and Numba kernels."""

import functools
import unittest
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np
import pandas as pd
import torch
from numba import cuda

import gridtune

SAXPY = r"""
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}"""
# ITEMS = 3 is wrong.
TILED = r"""
extern "C" __global__ void __launch_bounds__(512) tiled(const float* x, float* y, int n) {
  for (int k = 0; k < ITEMS; ++k) {
    int i = (blockIdx.x * ITEMS + k) * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * (ITEMS == 3 ? 3 : 2);
  }
}"""
SUM = r"""
__global__ void sum(const float* x, float* total, int n) {
  extern __shared__ float part[];
  part[threadIdx.x] = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    part[threadIdx.x] += x[i];
  __syncthreads();
  for (int i = 0; threadIdx.x == 0 && i < blockDim.x; ++i) atomicAdd(total, part[i]);
}"""
WEIGHED = r"""
__constant__ float weights[2];
extern "C" __global__ void weighed(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= weights[i % 2];
}"""
# Only a rewrite gives it larger blocks.
NARROW = r"""
extern "C" __global__ void narrow(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * 32 + threadIdx.x;
  if (i < n) y[i] = a * x[i];
}"""
N = 1_000_003


def tiled_grid(values):
    return -(-N // (values["ITEMS"] * values["BLOCK"]))


class OtherKernels(unittest.TestCase):
    def jobs(self):
        return max((job.id for job in gridtune.Daemon().jobs()), default=0)

    def test_source_with_arrays_of_each_library(self):
        for convert in (
            np.array,
            cp.asarray,
            lambda each: torch.tensor(each, device="cuda"),
            torch.tensor,
        ):
            x, y = convert(np.arange(N, dtype=np.float32)), convert(np.ones(N, np.float32))
            tuned = gridtune.tune(SAXPY, [2.0, x, y, N])
            self.assertEqual(y.tolist()[-1], 1)
            tuned(2.0, x, y, N)
            self.assertEqual(y.tolist(), list(range(1, 2 * N, 2)))
            self.assertEqual(tuned.launch.origin, "tuned")

    def test_other_lengths(self):
        x, y = cp.ones((2, 8 * N), cp.float32)
        tuned = gridtune.tune(SAXPY.replace("saxpy", "lengths"), [1.0, x, y, N])
        before = self.jobs()
        for n, origin, jobs in ((N + 77, "nearest", 0), (8 * N, "tuned", 1), (N, "tuned", 1)):
            y[...] = 0
            tuned(1.0, x, y, n)
            self.assertEqual(
                (int(y.sum(dtype=cp.float64)), tuned.launch.origin, self.jobs() - before),
                (n, origin, jobs),
            )
        tuned(1.0, x, y, 0)

    def test_a_repeated_call_takes_its_own_floats_arrays_and_stream(self):
        for library, ones in ((cp, cp.ones), (torch, functools.partial(torch.ones, device="cuda"))):
            tuned = gridtune.tune(SAXPY, [1.0, *ones((2, N), dtype=library.float32), N])
            for a, n in ((2.0, N), (3.0, N), (np.float32(4), N), (np.float32(5), N), (6.0, N - 1)):
                x, y = ones((2, N), dtype=library.float32)
                tuned(a, x, y, n)
                self.assertEqual(y[-2:].tolist(), [a + 1, a + 1 if n == N else 1])
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            tuned(2.0, x.fill_(2), y.fill_(1), N)
            self.assertEqual(y[-1].item(), 5)

    def test_rewritten_code_of_each_kind_of_kernel(self):
        @cuda.jit
        def narrow(a, x, y, n):
            i = cuda.blockIdx.x * 32 + cuda.threadIdx.x
            if i < n:
                y[i] = a * x[i]

        x, y = cp.arange(N + 1, dtype=cp.float32), cp.zeros(N + 1, cp.float32)
        launch = {"grid": -(-N // 32), "block": 32}
        for kernel in (NARROW, cp.RawKernel(NARROW, "narrow"), narrow):
            tuned = gridtune.tune(kernel, [np.float32(2), x, y, N], **launch)
            # The last two have another length, and a start that no wide load can have.
            for a, first, n in ((2, 0, N), (3, 0, N), (4, 0, N), (5, 0, N - 1), (6, 1, N)):
                y[...] = 0
                tuned(np.float32(a), x[first:], y[first:], n, **launch)
                self.assertTrue((y[first:][:n] == a * x[first:][:n]).all())
                self.assertFalse(y[first + n :].any())
                self.assertIn("blockDim is the constant 32", tuned.rewrite)

    def test_rows_and_heat_map(self):
        x, y = cp.ones((2, N), cp.float32)
        tuned = gridtune.tune(SAXPY, [2.0, x, y, N], progress=True, rewrites=False)
        rows = pd.DataFrame(tuned.rows)
        self.assertGreater(rows.block_x.nunique(), 4)
        self.assertEqual(rows[rows.winner].block_x.tolist(), [tuned.launch.block[0]])
        self.assertEqual(tuned.results[0].block, tuned.launch.block)
        self.assertIn("class=heat", tuned._repr_html_())
        self.assertIsNone(tuned.rewrite)

    def test_a_cupy_kernel_and_its_variables(self):
        module = cp.RawModule(code=WEIGHED)
        cp.ndarray(2, cp.float32, module.get_global("weights"))[...] = cp.array([2, 3])
        x = cp.ones(N, cp.float32)
        weights = cp.resize(cp.array([2, 3], cp.float32), N)
        tuned = gridtune.tune(
            module.get_function("weighed"), [x, N], reference=lambda x, n: x * weights
        )
        tuned(x, N)
        self.assertTrue((x == weights).all())

    def test_a_source_with_variables(self):
        x = np.ones(1001, np.float32)
        with self.assertRaisesRegex(ValueError, "weights"):
            gridtune.tune(WEIGHED, [x, 1001])
        gridtune.tune(WEIGHED, [x, 1001], variables={"weights": np.float32([2, 3])})(x, 1001)
        self.assertEqual(x[-2:].tolist(), [3, 2])

    def test_a_numba_kernel(self):
        @cuda.jit
        def scale(a, x):
            for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
                x[i] *= a

        for x in (np.ones(N, np.float32), cp.ones(N, cp.float32), cuda.to_device(np.ones(N))):
            tuned = gridtune.tune(scale, [np.float32(3), x])
            tuned(np.float32(3), x)
            self.assertTrue((cp.asarray(x) == 3).all())
            self.assertEqual(tuned.launch.origin, "tuned")

    def test_numba_kernels_made_from_parameters(self):
        def make(values):
            items = values["items"]

            @cuda.jit
            def fill(x):
                for k in range(items):
                    if cuda.grid(1) * items + k < x.size:
                        x[cuda.grid(1) * items + k] = 5

            return fill

        x = cp.zeros(N, cp.float32)
        work = {
            "size": N,
            "contract": lambda values: gridtune.contract("fill").work(
                gridtune.per_thread(values["items"])
            ),
        }
        gridtune.tune(make, [x], parameters={"items": [1, 2, 4]}, **work)(x)
        self.assertTrue((x == 5).all())

    def test_parameters_and_restrictions(self):
        x, y = cp.ones((2, N), cp.float32)
        for kernel in (TILED, cp.RawKernel(TILED, "tiled")):
            tuned = gridtune.tune(
                kernel,
                [x, y, N],
                parameters={"ITEMS": [3, 1, 4], "BLOCK": [32, 256, 1024]},
                restrictions=[
                    "ITEMS * BLOCK > 32",
                    lambda values: values["ITEMS"] * values["BLOCK"] != 96,
                ],
                grid=tiled_grid,
                block=lambda values: values["BLOCK"],
            )
            outcomes = {(row["ITEMS"], row["BLOCK"]): row["outcome"] for row in tuned.rows[:7]}
            self.assertEqual(outcomes[3, 256], "wrong")
            self.assertEqual(
                [key for key, outcome in outcomes.items() if outcome == "ok"],
                [(1, 256), (4, 32), (4, 256)],
            )
            y[...] = 0
            tuned(x, y, N)
            self.assertTrue((y == 2).all())
            self.assertIn("class=heat", tuned._repr_html_())
            with self.assertRaisesRegex(ValueError, "give their grid"):
                tuned(x, y, N - 1)

    def test_parameters_serve_a_nearby_length_until_the_winners_code_changes(self):
        x, y = cp.ones((2, N), cp.float32)

        def source(edit):
            return lambda values: TILED.replace("3 ? 3", edit if values["ITEMS"] == 4 else "3 ? 3")

        def launch_of(n):
            return {"grid": lambda values: -(-n // (32 * values["ITEMS"])), "block": 32}

        for edit, items in (("3 ? 3", 4), ("4 ? 3", 2)):
            options = {"parameters": {"ITEMS": [1, 2, 4]}, **launch_of(N)}
            tuned = gridtune.tune(source(edit), [x, y, N], **options)
            before = self.jobs()
            tuned(x, y, N - 2, **launch_of(N - 2))
            self.assertEqual((tuned.parameters, self.jobs()), ({"ITEMS": items}, before))

    def test_a_host_view_keeps_its_strides_on_any_thread(self):
        whole = np.ones((N, 2), np.float32)
        source = SAXPY.replace("x[i]", "x[2 * i]").replace("y[i]", "y[2 * i]")
        arguments = [2.0, whole[:, 0], whole[:, 1], N]
        tuned = gridtune.tune(source, arguments, reference=lambda a, x, y, n: a * x + y)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(tuned, *arguments).result()
        self.assertTrue((whole == [1, 3]).all())

    def test_a_cupy_template_instance(self):
        source = SAXPY.replace('extern "C"', "template <class T>").replace("float*", "T*")
        module = cp.RawModule(code=source, name_expressions=["saxpy<double>"])
        x, y = cp.ones((2, N))
        gridtune.tune(module.get_function("saxpy<double>"), [2.0, x, y, N])(2.0, x, y, N)
        self.assertTrue((y == 3).all())

    def test_a_declared_contract(self):
        x, total = cp.ones(N, cp.float32), cp.zeros(1, cp.float32)
        with self.assertRaisesRegex(gridtune.TuningError, "shared memory.*contract="):
            gridtune.tune(SUM, [x, total, N])
        contract = gridtune.contract("sum").grid_stride().shared_bytes(4 * gridtune.block_x)
        tuned = gridtune.tune(SUM, [x, total, N], contract=contract, size=N)
        tuned(x, total, N)
        tuned(x, total, N - 3, size=N - 3)
        self.assertEqual((total.item(), tuned.launch.origin), (2 * N - 3, "nearest"))

    def test_a_wrong_kernel_is_refused(self):
        x, y = np.ones((2, 5000), np.float32)
        with self.assertRaisesRegex(gridtune.TuningError, r"gave 3 for .*, not 4"):
            gridtune.tune(SAXPY, [2.0, x, y, 5000], reference=lambda a, x, y, n: a * x + 2 * y)
        self.assertTrue((y == 1).all())

    def test_bad_input_is_named(self):
        x = cp.ones(100, cp.float32)
        for error, pattern, kernel, arguments in (
            (TypeError, "takes 4 arguments", SAXPY, [2.0, x, x]),
            (TypeError, "argument 4", SAXPY, [2.0, x, x, 1.5]),
            (TypeError, "argument 1", SAXPY, [np.float64(2), x, x, 100]),
            (
                gridtune.TuningError,
                "does not compile.*oops",
                SAXPY.replace("a * x", "oops * x"),
                [2.0, x, x, 100],
            ),
            (ValueError, "saxpy, tiled", SAXPY + TILED, []),
        ):
            with self.assertRaisesRegex(error, pattern):
                gridtune.tune(kernel, arguments)

    def test_streams_and_graphs(self):
        x, y = torch.ones(2, N, device="cuda").unbind()
        tuned = gridtune.tune(SAXPY, [2.0, x, y, N])
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            x.fill_(2)
            tuned(2.0, x, y, N)
            self.assertEqual(y[-1].item(), 5)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            tuned(2.0, x, y, N - 1)
        graph.replay()
        self.assertEqual(y[-2:].tolist(), [9, 5])


if __name__ == "__main__":
    unittest.main()
