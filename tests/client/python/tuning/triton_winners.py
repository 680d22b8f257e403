"""Winners persist, serve lengths nearby, and are shared between processes."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
import triton
from triton_kernels import OFF_BY_ONE, TritonCase, add, blocks

import gridtune
import gridtune.triton

GRIDTUNE = Path(gridtune.__file__).parent / "bin/gridtune"
PROGRAM = """
import sys, torch, triton, gridtune.triton
from triton_kernels import add, blocks, grid_of
kernel = triton.autotune(blocks(256, 512, 1024, 2048), ["n"])(add)
gridtune.triton.install()
x = torch.ones(1_000_003, device="cuda")
print(flush=True)
sys.stdin.read()
kernel[grid_of(len(x))](x, x, x, len(x), int(sys.argv[1]))
print(kernel.best_config, x.sum().item(), len(add.device_caches[0][0]))
"""


def command(*words):
    return subprocess.run([GRIDTUNE, *words], check=True, capture_output=True, text=True).stdout


class Winners(TritonCase):
    def setUp(self):
        super().setUp()
        self.names_before = {each.kernel for each in self.daemon.results()}

    def results(self):
        return [each for each in self.daemon.results() if each.kernel not in self.names_before]

    def test_a_length_nearby_needs_no_sweep(self):
        kernel = self.tuned_add(blocks(128, 512, 1024))
        for n in (1_000_003, 1_000_004, 700_001, 1_400_001, 1 << 20):
            self.check_add(kernel, n)
        self.assertEqual(self.jobs(), 1)
        self.check_add(kernel, 4_000_001)
        self.check_add(kernel, 1_000_003, torch.float16)
        self.assertEqual(self.jobs(), 3)

    def test_a_new_kind_of_tail_is_only_verified(self):
        kernel = self.tuned_add(blocks(8, 16, 32, 64, 1024))
        for n in (1 << 20, (1 << 20) + 1, (1 << 20) + 2):
            self.check_add(kernel, n)
        tuned, confirmed = self.results()
        self.assertEqual(
            (confirmed.decision, confirmed.parameters), ("kept-incumbent", tuned.parameters)
        )
        timed = [each for each in self.daemon.show(tuned.kernel).measurements if each.screening]
        self.assertEqual(len(timed), 1)

    def test_a_longer_list_compiles_only_what_is_new(self):
        self.check_add(self.tuned_add(blocks(4, 8, 16)), 1_000_003)
        for added, winner in (
            (blocks(1024), 1024),
            (blocks(1024) + blocks(2048, fault=OFF_BY_ONE), 1024),
        ):
            add.device_caches.clear()
            kernel = self.tuned_add(blocks(4, 8, 16) + added)
            self.check_add(kernel, 1_000_003)
            self.assertEqual(len(add.device_caches[0][0]), 2)
            self.assertEqual(kernel.best_config.kwargs["BLOCK"], winner)
        self.check_add(self.tuned_add(added + blocks(4, 8, 16)), 1_000_003)
        self.assertEqual(self.jobs(), 3)

    def test_other_code_or_another_triton_is_tuned_afresh(self):
        self.check_add(self.tuned_add(blocks(128, 512)), 5001)
        edited = triton.jit(add.fn)
        edited._unsafe_update_src(add.src.replace("i < n - 1", "i < n - 2"))
        self.check_add(gridtune.triton.autotune(blocks(128, 512), ["n"])(edited), 5001)
        with mock.patch("gridtune.triton._call.triton_key", lambda: "another release"):
            self.check_add(self.tuned_add(blocks(128, 512)), 5001)
        self.assertEqual(len({each.kernel for each in self.results()}), 3)

    def run_programs(self, count):
        words = [sys.executable, "-B", "-c", PROGRAM, str(self.tag)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        programs = [
            subprocess.Popen(words, cwd=Path(__file__).parent, **pipes) for _ in range(count)
        ]
        for program in programs:
            program.stdout.readline()
        for program in programs:
            program.stdin.close()
        printed = [program.stdout.read().split() for program in programs]
        for program in programs:
            program.stdout.close()
            self.assertEqual(program.wait(), 0)
        return printed

    def test_eight_processes_share_one_sweep(self):
        printed = self.run_programs(8)
        self.assertEqual(self.jobs(), 1)
        self.assertEqual(len({tuple(words[:-1]) for words in printed}), 1)
        self.assertEqual(printed[0][-2], "2000006.0")
        self.assertEqual(sorted(words[-1] for words in printed), ["1"] * 7 + ["4"])

    def test_the_commands_work_on_its_winners(self):
        self.check_add(self.tuned_add(blocks(8, 1024)), 1_000_003)
        (result,) = self.results()
        name = result.kernel
        self.assertRegex(name, r"^add/float32@[0-9a-f]{12}$")
        self.assertIn(name, command("list"))
        self.assertIn("BLOCK=1024", command("show", name))
        with tempfile.TemporaryDirectory() as folder:
            report, exported, table = (f"{folder}/{each}" for each in ("r.html", "e.json", "table"))
            command("report", "-o", report)
            self.assertIn("BLOCK=1024", Path(report).read_text())
            command("export", name, "-o", exported)
            command("export", name, "--table", "-o", table)
            for variables in ({"GRIDTUNE_TABLE": table}, {"GRIDTUNE_HOME": f"{folder}/other"}):
                with mock.patch.dict(os.environ, variables):
                    if "GRIDTUNE_HOME" in variables:
                        command("import", exported)
                        command("stop")
                    kernel = self.tuned_add(blocks(8, 1024))
                    self.check_add(kernel, 1_100_003)
                    self.assertEqual(kernel.best_config.kwargs["BLOCK"], 1024)
                    self.assertFalse(hasattr(kernel, "configs_timings"))
        command("pin", name)
        self.check_add(self.tuned_add(blocks(8, 512, 1024)), 1_000_003)
        self.assertEqual(self.jobs(), 1)
        command("unpin", name)
        command("forget", name)
        self.check_add(self.tuned_add(blocks(8, 1024)), 1_000_003)
        self.assertEqual(self.jobs(), 2)

    def test_the_environment_can_require_winners_or_disable_gridtune(self):
        frozen = {"GRIDTUNE_TABLE": "/nonexistent/table", "GRIDTUNE_REQUIRE": "1"}
        with mock.patch.dict(os.environ, frozen), self.assertRaises(gridtune.NotTunedError):
            self.check_add(self.tuned_add(blocks(128, 512)), 5000)
        with mock.patch.dict(os.environ, GRIDTUNE_DISABLE="1"):
            self.check_add(self.tuned_add(blocks(128, 512)), 5000)
        self.assertEqual(self.jobs(), 0)


if __name__ == "__main__":
    unittest.main()
