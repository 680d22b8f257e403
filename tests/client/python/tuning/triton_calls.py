"""gridtune.triton takes what triton.autotune takes, and leaves tensors as one launch would."""

import gc
import unittest
import weakref

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_kernels import TritonCase, accumulate, add, blocks, grid_of, matmul

import gridtune
from gridtune.triton import autotune

SIZES = [triton.Config({"BLOCK": size}) for size in (64, 256, 1024)]


@triton.jit
def scale_rows(x, out, columns, x_stride, out_stride, BLOCK: tl.constexpr):
    for first in range(0, columns, BLOCK):
        i = first + tl.arange(0, BLOCK)
        row = tl.load(x + tl.program_id(0) * x_stride + i, i < columns)
        tl.store(out + tl.program_id(0) * out_stride + i, 2 * row, i < columns)


@triton.jit
def double_even(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if EVEN:
        tl.store(x + i, 2 * tl.load(x + i))
    else:
        tl.store(x + i, 2 * tl.load(x + i, i < n), i < n)


@triton.jit
def copy_tiles(source, target, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK
    target.store([at, 0], source.load([at, 0]) + 1)


@triton.jit
def copy_by_own_descriptor(x, out, rows, BLOCK: tl.constexpr):
    source = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [BLOCK, 64])
    target = tl.make_tensor_descriptor(out, [rows, 64], [64, 1], [BLOCK, 64])
    target.store([tl.program_id(0) * BLOCK, 0], source.load([tl.program_id(0) * BLOCK, 0]))


@triton.jit
def gather(arrays, steps, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(arrays[1] + i * steps[1], tl.load(arrays[0] + i * steps[0], i < n), i < n)


@triton.jit
def double_each(table, n, BLOCK: tl.constexpr):
    x = tl.load(table + tl.program_id(1)).to(tl.pointer_type(tl.float32))
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 2 * tl.load(x + i, i < n), i < n)


class Calls(TritonCase):
    def test_the_fastest_configuration_wins(self):
        kernel = self.tuned_add(blocks(2, 1024, 8))
        self.check_add(kernel, 1 << 22)
        self.assertEqual(kernel.best_config.kwargs["BLOCK"], 1024)
        self.assertEqual(list(kernel.cache.values()), [kernel.best_config])

    def test_an_accumulator_gets_one_launch(self):
        for options in ({}, {"reset_to_zero": ["total"]}, {"restore_value": ["total"]}):
            x, total = torch.ones(5000, device="cuda"), torch.full((1,), 7.0, device="cuda")
            kernel = autotune(SIZES, ["n"], **options)(accumulate)
            kernel[grid_of(5000)](x, total, 5000, (self.tag, len(options), str(options)))
            self.assertEqual(total.item(), 5007)
        self.assertEqual(self.jobs(), 3)

    def test_arguments_may_alias(self):
        x = torch.rand(100_003, device="cuda")
        expected = x + x
        self.tuned_add(blocks(128, 512))[grid_of(len(x))](x, x, x, len(x), self.tag)
        self.assertTrue(torch.equal(x, expected))

    def test_views_with_strides_keep_their_neighbours(self):
        whole = torch.rand(300, 1001, device="cuda")
        expected = whole.clone()
        expected[:, 500:900] = 2 * whole[:, 1:401]
        autotune(SIZES, ["columns"])(scale_rows)[(300,)](
            whole[:, 1:401], whole[:, 500:900], 400, 1001, 1001
        )
        self.assertTrue(torch.equal(whole, expected))

    def test_a_kernel_may_reach_beyond_its_view(self):
        x, out = torch.rand(64, 4000, device="cuda"), torch.zeros(64, 4000, device="cuda")
        autotune(SIZES, ["columns"])(scale_rows)[(64,)](x[:60], out[:60], 4000, 4000, 4000)
        self.assertTrue(torch.equal(out, 2 * x))

    def test_the_current_stream_is_used(self):
        kernel = self.tuned_add(blocks(128, 512))
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                torch.cuda._sleep(50_000_000)
                self.check_add(kernel, 70_001)

    def test_heuristics_work_on_either_side(self):
        below = triton.heuristics({"EVEN": lambda named: named["n"] % named["BLOCK"] == 0})
        above = triton.heuristics({"EVEN": lambda named: named["n"] % 1024 == 0})
        for kernel in (
            autotune(SIZES, ["n"])(below(double_even)),
            above(autotune(SIZES, ["n"])(double_even)),
        ):
            for n in (4096, 4096, 4097, 4097):
                x = torch.ones(5120, device="cuda")
                kernel[grid_of(n)](x[:n], n=n)
                self.assertEqual(x.sum().item(), 5120 + n)

    def test_hooks_run_and_leave_no_trace(self):
        seen = []
        zeroing = [
            triton.Config(each.kwargs, pre_hook=lambda named: named["total"].zero_())
            for each in SIZES
        ]
        kernel = autotune(
            zeroing,
            ["n"],
            pre_hook=lambda named, reset_only=False: seen.append(named["x"].add_(1).shape),
            post_hook=lambda named, exception: seen.append(exception),
        )(accumulate)
        x, total = torch.ones(5000, device="cuda"), torch.ones(1, device="cuda")
        for _ in range(3):
            kernel[grid_of(5000)](x, total, 5000, self.tag)
            self.assertEqual(total.item(), 5000)
        self.assertEqual(seen, [x.shape, None])

    def test_pruning_holds_at_every_length(self):
        def prune(configs, named, **keywords):
            return [
                each for each in configs if (each.kwargs["BLOCK"] < 512) == (named["n"] % 2 == 0)
            ]

        kernel = self.tuned_add(
            blocks(64, 128, 512, 1024), prune_configs_by={"early_config_prune": prune}
        )
        for n in range(100_001, 100_011):
            self.check_add(kernel, n)
            self.assertEqual(kernel.best_config.kwargs["BLOCK"] < 512, n % 2 == 0)
        self.assertEqual(self.jobs(), 2)

    def test_ranges_get_a_search(self):
        ranges = {
            "BLOCK": [2**i for i in range(1, 14)],
            "num_warps": [1, 2, 4, 8],
            "num_stages": range(1, 3),
        }
        kernel = self.tuned_add(ranges, evaluations=32)
        self.check_add(kernel, 1 << 22)
        self.assertEqual((len(kernel.configs), len(kernel.configs_timings)), (104, 32))
        self.assertGreaterEqual(kernel.best_config.kwargs["BLOCK"], 256)

    def test_tensor_descriptors(self):
        def set_shape(named):
            shape = [named["BLOCK"], named["source"].shape[1]]
            named["source"].block_shape = named["target"].block_shape = shape

        configs = [triton.Config({"BLOCK": size}, pre_hook=set_shape) for size in (16, 32, 64)]
        kernel = autotune(configs, [])(copy_tiles)
        for dtype, width in [(d, w) for d in (torch.float32, torch.float16) for w in (32, 64)] * 3:
            x, out = torch.rand(2, 4096, width, device="cuda", dtype=dtype).unbind()
            source, target = (TensorDescriptor.from_tensor(each, [1, 32]) for each in (x, out))
            kernel[grid_of(4096)](source, target)
            self.assertTrue(torch.equal(out, x + 1), (dtype, width))
        self.assertEqual((self.jobs(), self.measured(kernel)), (2, [True] * 3))

    def test_a_kernel_that_makes_its_own_descriptors(self):
        x, out = torch.rand(2, 4096, 64, device="cuda").unbind()
        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        kernel = autotune({"BLOCK": [16, 32, 64]}, ["rows"])(copy_by_own_descriptor)
        for _ in range(3):
            kernel[grid_of(4096)](x.uniform_(), out, 4096)
            self.assertTrue(torch.equal(out, x))

    def test_a_repeated_launch_follows_what_a_tuple_holds(self):
        kernel = autotune(SIZES, [])(gather)
        for dtype, step in [(d, s) for d in (torch.float32, torch.float16) for s in (1, 16, 3)] * 2:
            x, out = (torch.rand(n, device="cuda", dtype=dtype) for n in (5000 * step, 5000))
            kernel[grid_of(5000)]((x, out), (step, 1), 5000)
            self.assertTrue(torch.equal(out, x[::step]), (dtype, step))
        self.assertEqual(self.jobs(), 2)

        x = torch.rand(10_000, device="cuda", dtype=dtype)[1:]
        kernel[grid_of(5000)]((x, out), (1, 1), 5000)
        kept = weakref.ref(x)
        del x
        gc.collect()
        self.assertIsNone(kept())

    def test_a_tensor_of_pointers(self):
        tensors = [torch.ones(9000, device="cuda") for _ in range(3)]
        table = torch.tensor([each.data_ptr() for each in tensors], device="cuda")
        autotune(SIZES, ["n"])(double_each)[lambda meta: (triton.cdiv(9000, meta["BLOCK"]), 3)](
            table, 9000
        )
        self.assertEqual([each.sum().item() for each in tensors], [18000] * 3)

    def test_rounding_may_differ(self):
        configs = [triton.Config({"TILE": t, "DEPTH": d}) for t in (32, 128) for d in (16, 64)]
        a, b, c = torch.randn(3, 1024, 1024, device="cuda", dtype=torch.float16).unbind()
        kernel = autotune(configs, ["n"])(matmul)
        kernel[lambda meta: (1024 // meta["TILE"],) * 2](a, b, c, 1024, self.tag)
        self.assertEqual(self.measured(kernel), [True] * 4)
        torch.testing.assert_close(c, a @ b, atol=0.1, rtol=0.01)

    def test_a_repeated_launch_follows_what_triton_specialises_on(self):
        kernel = autotune(blocks(128, 512), [])(add)
        for dtype, offset, n in [
            (d, o, n)
            for d in (torch.float32, torch.float16)
            for o in (0, 1)
            for n in (4096, 1, 4095)
        ] * 2:
            x, y, out = (torch.rand(5000, device="cuda", dtype=dtype) for _ in range(3))
            expected = out.clone()
            expected[offset : offset + n] = (x + y)[offset : offset + n]
            kernel[grid_of(n)](x[offset:], y[offset:], n=n, out=out[offset:], TAG=self.tag)
            self.assertTrue(torch.equal(out, expected), (dtype, offset, n))
        with self.assertRaisesRegex(ValueError, "cpu tensor"):
            kernel[grid_of(n)](x[offset:].cpu(), y[offset:], n=n, out=out[offset:], TAG=self.tag)

    def test_a_repeated_launch_follows_edits_to_the_tuner(self):
        def block_after(edit):
            for _ in range(3):
                kernel[noting_grid](x, 1024, EVEN=True)
            edit()
            kernel[noting_grid](x, 1024, EVEN=True)
            return seen[-1]

        def noting_grid(meta):
            seen.append(meta["BLOCK"])
            return (1,)

        x = torch.ones(1024, device="cuda")
        seen, key, own = [], (1024, "torch.float32"), triton.Config({"BLOCK": 32})
        kernel = autotune(list(SIZES), ["n"])(double_even)
        kernel.cache[key] = SIZES[0]
        self.assertEqual(block_after(lambda: kernel.cache.update({key: own})), 32)
        self.assertEqual(block_after(lambda: own.kwargs.update(BLOCK=16)), 16)
        self.assertEqual(block_after(lambda: setattr(own, "pre_hook", seen.append)), 16)
        self.assertIs(seen[-2]["grid"], noting_grid)
        self.assertEqual(block_after(lambda: kernel.configs.__delitem__(slice(2))), 1024)

    def test_a_profilers_hook_sees_every_launch(self):
        kernel = self.tuned_add(blocks(128, 512))
        self.check_add(kernel, 5000)
        seen = []
        triton.knobs.runtime.launch_enter_hook.add(seen.append)
        self.addCleanup(triton.knobs.runtime.launch_enter_hook.remove, seen.append)
        for _ in range(3):
            self.check_add(kernel, 5000)
        self.assertEqual(len(seen), 3)

    def test_an_empty_grid_launches_nothing(self):
        self.check_add(self.tuned_add(blocks(128, 512)), 0)
        self.assertEqual(self.jobs(), 0)

    def test_graphs(self):
        kernel = self.tuned_add(blocks(8, 1024))
        n = 1 << 20
        x, y, out = torch.rand(3, n, device="cuda").unbind()
        first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with self.assertWarnsRegex(gridtune.TuningWarning, "captured"), torch.cuda.graph(first):
            kernel[grid_of(n)](x, y, out, n, self.tag)
        self.check_add(kernel, n)
        with torch.cuda.graph(second):
            kernel[grid_of(n)](x, y, out, n, self.tag)
        self.assertEqual(kernel.best_config.kwargs["BLOCK"], 1024)
        for graph in (first, second):
            x.uniform_()
            graph.replay()
            self.assertTrue(torch.equal(out, x + y))

    def test_torch_compile(self):
        kernel, tag = self.tuned_add(blocks(128, 512)), self.tag

        def twice_the_sum(x, y):
            out, n = torch.empty_like(x), x.numel()
            kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, out, n, tag)
            return 2 * out

        x, y = torch.rand(2, 9000, device="cuda").unbind()
        for backend in ("inductor", "eager"):
            compiled = torch.compile(twice_the_sum, backend=backend, fullgraph=True)
            self.assertTrue(torch.equal(compiled(x, y), 2 * (x + y)))


if __name__ == "__main__":
    unittest.main()
