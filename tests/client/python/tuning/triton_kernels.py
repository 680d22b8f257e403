"""Kernels for the tests of gridtune.triton, and what those tests share."""

import itertools
import unittest
import warnings

import torch
import triton
import triton.language as tl

import gridtune
from gridtune.triton import autotune

RIGHT, OFF_BY_ONE, SKIPS_TAIL, NO_MASK, CRASHES, HANGS, IGNORES_Y = range(7)
_tags = itertools.count(1)


@triton.jit
def add(x, y, out, n, TAG: tl.constexpr, BLOCK: tl.constexpr, FAULT: tl.constexpr = 0):
    """TAG gives each test a kernel of its own in the daemon."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    if FAULT == 2:
        inside = i < n - 1
    if FAULT == 3:
        inside = i >= 0
    if FAULT == 4:
        x += 1 << 42
    if FAULT == 5:
        start = tl.extra.cuda.globaltimer()
        while tl.extra.cuda.globaltimer() - start < 4_000_000_000:
            tl.store(out, 0)
    if FAULT == 6:
        y = x
    tl.store(out + i, tl.load(x + i, inside) + tl.load(y + i, inside) + (FAULT == 1), inside)


@triton.jit
def accumulate(x, total, n, TAG: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(total, tl.sum(tl.load(x + i, i < n, 0)))


@triton.jit
def matmul(a, b, c, n, TAG: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, n, DEPTH):
        depth = k + tl.arange(0, DEPTH)
        left = tl.load(a + rows[:, None] * n + depth[None, :])
        total = tl.dot(left, tl.load(b + depth[:, None] * n + columns[None, :]), total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


def blocks(*sizes, fault=RIGHT, **options):
    return [triton.Config({"BLOCK": size, "FAULT": fault}, **options) for size in sizes]


def grid_of(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


class TritonCase(unittest.TestCase):
    def setUp(self):
        self.tag = next(_tags)
        self.daemon = gridtune.Daemon()
        self.jobs_before = self.last_job()
        catcher = warnings.catch_warnings()
        catcher.__enter__()
        self.addCleanup(catcher.__exit__, None, None, None)
        warnings.simplefilter("error", gridtune.TuningWarning)

    def last_job(self):
        return max((job.id for job in self.daemon.jobs()), default=0)

    def jobs(self):
        return self.last_job() - self.jobs_before

    def tuned_add(self, configs, **options):
        return autotune(configs, ["n"], **options)(add)

    def check_add(self, kernel, n, dtype=torch.float32):
        x, y = torch.rand(2, n, device="cuda", dtype=dtype).clone().unbind()
        x, y = x.clone(), y.clone()
        out = torch.zeros_like(x)
        kernel[grid_of(n)](x, y, out, n, self.tag)
        self.assertTrue(torch.equal(out, x + y))

    def measured(self, kernel):
        """The outcome of each configuration of the last sweep, in the order of the list."""
        timings = kernel.configs_timings
        return [timings[each][0] < float("inf") for each in kernel.configs if each in timings]
