"""A configuration that is wrong, crashes, hangs or does not fit fails alone."""

import tempfile
import unittest
from unittest import mock

import torch
import triton
from triton_kernels import (
    CRASHES,
    HANGS,
    NO_MASK,
    OFF_BY_ONE,
    RIGHT,
    SKIPS_TAIL,
    TritonCase,
    blocks,
    grid_of,
    matmul,
)

import gridtune
from gridtune.triton import autotune


class Faults(TritonCase):
    def check_fails_alone(self, fault):
        """The faulty one is first in the list, and would be fastest."""
        kernel = self.tuned_add(blocks(1024, fault=fault) + blocks(16, 32))
        self.check_add(kernel, 1_000_003)
        self.assertEqual(self.measured(kernel), [False, True, True])

    def test_a_wrong_value(self):
        self.check_fails_alone(OFF_BY_ONE)

    def test_a_write_past_the_end(self):
        self.check_fails_alone(NO_MASK)

    def test_a_crash(self):
        self.check_fails_alone(CRASHES)

    def test_a_hang(self):
        self.check_fails_alone(HANGS)

    def test_a_crash_among_the_others(self):
        kernel = self.tuned_add(blocks(16) + blocks(1024, fault=CRASHES) + blocks(32))
        self.check_add(kernel, 1_000_003)
        self.assertEqual(self.measured(kernel), [True, False, True])

    def test_an_output_that_holds_the_result_already_hides_nothing(self):
        n = 1_000_003
        x, y = torch.rand(n, device="cuda"), torch.rand(n, device="cuda")
        kernel = self.tuned_add(blocks(1024, fault=SKIPS_TAIL) + blocks(16, 32))
        kernel[grid_of(n)](x, y, x + y, n, self.tag)
        self.assertEqual(self.measured(kernel), [False, True, True])

    def test_too_much_shared_memory(self):
        shapes = [(128, 256, 8), (32, 32, 2), (64, 32, 2)]
        configs = [triton.Config({"TILE": t, "DEPTH": d}, num_stages=s) for t, d, s in shapes]
        a, b, c = torch.randn(3, 1024, 1024, device="cuda", dtype=torch.float16).unbind()
        kernel = autotune(configs, ["n"])(matmul)
        kernel[lambda meta: (1024 // meta["TILE"],) * 2](a, b, c, 1024, self.tag)
        self.assertEqual(self.measured(kernel), [False, True, True])

    def test_a_reference_outvotes_a_wrong_majority(self):
        def in_place(named):
            torch.add(named["x"], named["y"], out=named["out"])

        for reference in (lambda named: {"out": named["x"] + named["y"]}, in_place):
            kernel = self.tuned_add(
                blocks(512, 1024, fault=OFF_BY_ONE) + blocks(16), reference=reference
            )
            self.check_add(kernel, 100_003)
            self.assertEqual(self.measured(kernel), [False, False, True])

    def test_nothing_is_launched_if_none_matches_the_reference(self):
        kernel = self.tuned_add(blocks(512, 1024), reference=lambda named: {"out": named["x"]})
        with self.assertRaisesRegex(gridtune.TuningError, r'gave .* for "out"\[0\]'):
            self.check_add(kernel, 5000)

    def test_two_that_disagree_are_refused(self):
        kernel = self.tuned_add(blocks(1024, fault=OFF_BY_ONE) + blocks(16))
        with self.assertRaisesRegex(gridtune.TuningError, "disagree.*reference"):
            self.check_add(kernel, 5000)

    def test_a_winner_without_a_mask_is_not_served_at_a_ragged_length(self):
        kernel = self.tuned_add(blocks(1024, fault=NO_MASK) + blocks(8, 16))
        self.check_add(kernel, 1 << 20)
        self.assertEqual(kernel.best_config.kwargs["FAULT"], NO_MASK)
        self.check_add(kernel, (1 << 20) + 16)
        self.assertEqual(kernel.best_config.kwargs["FAULT"], RIGHT)

    def test_a_full_gpu_gives_a_right_launch(self):
        kernel = self.tuned_add(blocks(128, 512))
        torch.cuda.empty_cache()
        self.addCleanup(torch.cuda.empty_cache)
        filler = torch.empty(
            torch.cuda.mem_get_info()[0] - (400 << 20), dtype=torch.uint8, device="cuda"
        )
        with self.assertWarnsRegex(gridtune.TuningWarning, "MiB are free"):
            self.check_add(kernel, 1 << 20)
        del filler

    def test_an_interrupt_drops_the_compilations_that_have_not_started(self):
        def interrupt(meta):
            raise KeyboardInterrupt

        configs = [each for warps in (1, 2, 4, 8) for each in blocks(64, 256, 512, num_warps=warps)]
        kernel, x = self.tuned_add(configs), torch.rand(5000, device="cuda")
        compiled = []
        with (
            tempfile.TemporaryDirectory() as folder,
            triton.knobs.cache.scope(),
            triton.knobs.compilation.scope(),
            mock.patch("os.sched_getaffinity", return_value={0}),
        ):
            triton.knobs.cache.dir = folder
            triton.knobs.compilation.listener = lambda **event: compiled.append(event)
            with self.assertRaises(KeyboardInterrupt):
                kernel[interrupt](x, x, torch.empty_like(x), 5000, self.tag)
            self.assertIn(len(compiled), range(1, len(configs)))
            self.check_add(kernel, 5000)
        self.assertEqual(self.measured(kernel), [True] * len(configs))

    def test_the_compilers_error_is_raised_if_none_compiles(self):
        with self.assertRaisesRegex(triton.CompilationError, "power of 2"):
            self.check_add(self.tuned_add(blocks(100, 200)), 5000)


if __name__ == "__main__":
    unittest.main()
