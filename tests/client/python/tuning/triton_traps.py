"""Calls on which a mistake could go unseen, or a winner of another call could be wrong."""

import threading
import unittest

import torch
import triton
import triton.language as tl
from triton_kernels import IGNORES_Y, OFF_BY_ONE, TritonCase, accumulate, blocks, grid_of

import gridtune
from gridtune.triton import autotune


@triton.jit(do_not_specialize=["delay", "factor"])
def strips(x, out, n, delay, factor, TAG: tl.constexpr, BLOCK: tl.constexpr, ITEMS: tl.constexpr):
    """With a grid that rounds down, it is right where BLOCK * ITEMS divides n."""
    zero = 0.0
    for _ in range(delay):
        zero *= tl.load(x, volatile=True)
    for k in tl.static_range(ITEMS):
        i = (tl.program_id(0) * ITEMS + k) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + 2 * i, factor * tl.load(x + i, i < n) + zero, i < n)


@triton.jit
def one_row(x, out, n, BLOCK: tl.constexpr, WIDTH: tl.constexpr):
    tl.static_assert(BLOCK * WIDTH <= 4096)
    tl.store(
        out + tl.arange(0, WIDTH), tl.load(x + tl.arange(0, WIDTH) % n), tl.arange(0, WIDTH) < n
    )


def strip(block=256, items=1, delay=300, factor=2, **options):
    values = {"BLOCK": block, "ITEMS": items, "delay": delay, "factor": factor}
    return triton.Config(values, **options)


SLOW_AND_RIGHT = [strip(), strip(delay=301)]


class Traps(TritonCase):
    def check_strips(self, kernel, n, tag=None, is_captured=False):
        x, both = torch.rand(n, device="cuda") + 1, torch.zeros(n, 2, device="cuda")
        launch = kernel[lambda meta: (n // (meta["BLOCK"] * meta["ITEMS"]),)]
        if is_captured:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                launch(x, both[:, 0], n, TAG=self.tag)
            graph.replay()
        else:
            launch(x, both[:, 0], n, TAG=tag or self.tag)
        self.assertTrue(torch.equal(both[:, 0], 2 * x))

    def test_a_warm_up_on_zeros(self):
        n = 1_000_003
        with_reference = {"reference": lambda named: {"out": named["x"] + named["y"]}}
        for fault, options in ((IGNORES_Y, {}), (OFF_BY_ONE, {}), (IGNORES_Y, with_reference)):
            self.setUp()
            x, y, out = (torch.zeros(n, device="cuda") for _ in range(3))
            kernel = self.tuned_add(blocks(1024, fault=fault) + blocks(16, 32), **options)
            kernel[grid_of(n)](x, y, out, n, self.tag)
            self.assertEqual(self.measured(kernel), [False, True, True])

    def test_a_later_round_cannot_outvote_the_first(self):
        configs = [strip(delay=20 + k) for k in range(128)]
        configs += [strip(delay=k, factor=3) for k in range(4)]
        self.check_strips(autotune(configs, ["n"])(strips), 4096)

    def test_a_tile_that_is_a_product_or_longer_than_the_data(self):
        kernel = autotune([strip(items=4, delay=0), *SLOW_AND_RIGHT], ["n"])(strips)
        for n in (4096, 4096 + 256, 512):
            self.check_strips(kernel, n)

    def test_a_graph_gets_no_winner_that_is_in_doubt(self):
        kernel = autotune([*SLOW_AND_RIGHT, strip(1024, delay=0)], ["n"])(strips)
        self.check_strips(kernel, 65536)
        with self.assertWarns(gridtune.TuningWarning):
            self.check_strips(kernel, 65536 + 256, is_captured=True)

    def test_a_constant_outside_the_key_gets_its_winner_verified(self):
        kernel = autotune([*SLOW_AND_RIGHT, strip(1024, delay=0)], [])(strips)
        self.check_strips(kernel, 4096)
        self.check_strips(kernel, 4096 + 256, tag=-self.tag)

    def test_a_winner_that_does_not_compile_at_a_nearby_length(self):
        configs = [triton.Config({"BLOCK": size}) for size in (4, 1)]
        widened = triton.heuristics({"WIDTH": lambda named: triton.next_power_of_2(named["n"])})
        kernel = autotune(configs, ["n"])(widened(one_row))
        for n in (1024, 1280):
            x, out = torch.rand(n, device="cuda"), torch.zeros(n, device="cuda")
            kernel[(1,)](x, out, n)
            self.assertTrue(torch.equal(out, x))

    def test_one_configurations_hook_does_not_cover_for_another(self):
        hook = {"pre_hook": lambda named: named["total"].zero_()}
        configs = [triton.Config({"BLOCK": 1024})]
        configs += [triton.Config({"BLOCK": size}, **hook) for size in (8, 16)]
        x, total = torch.ones(100_000, device="cuda"), torch.ones(1, device="cuda")
        autotune(configs, ["n"])(accumulate)[grid_of(len(x))](x, total, len(x), self.tag)
        self.assertEqual(total.item(), len(x))

    def test_another_threads_write_beside_a_view_is_kept(self):
        x, both = torch.rand(4096, device="cuda"), torch.zeros(4096, 2, device="cuda")
        other = threading.Thread(target=both[:, 1].fill_, args=[7])

        def let_it_run(named, reset_only=False):
            other.start()
            other.join()

        kernel = autotune(SLOW_AND_RIGHT, ["n"], pre_hook=let_it_run)(strips)
        kernel[(16,)](x, both[:, 0], 4096, TAG=self.tag)
        self.assertTrue((both[:, 1] == 7).all())


if __name__ == "__main__":
    unittest.main()
