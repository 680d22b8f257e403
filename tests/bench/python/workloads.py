"""The workloads that triton_autotune.py measures unless it is given others.

WORKLOADS maps a name to a function and its sizes. The function allocates for a size, and returns
what makes the call. The kernels are under `triton.autotune`, which `install()` takes over.
"""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl


def configs(name: str, values: list[int], warps: list[int]) -> list[Any]:
    return [triton.Config({name: value}, num_warps=count) for value in values for count in warps]


@triton.autotune(configs("BLOCK", [128, 256, 512, 1024, 2048, 4096], [1, 2, 4, 8]), ["n"])
@triton.jit
def gelu_kernel(x: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    tl.store(out + i, value * tl.sigmoid(1.702 * value), i < n)


@triton.autotune(configs("BLOCK", [256, 512, 1024, 2048], [1, 2, 4, 8]), ["rows", "columns"])
@triton.jit
def norm_kernel(
    x: tl.tensor, out: tl.tensor, rows: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr
) -> None:
    row = tl.program_id(0) * columns
    squares = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, columns, BLOCK):
        i = first + tl.arange(0, BLOCK)
        value = tl.load(x + row + i, i < columns, 0).to(tl.float32)
        squares += value * value
    scale = tl.rsqrt(tl.sum(squares) / columns + 1e-6)
    for first in range(0, columns, BLOCK):
        i = first + tl.arange(0, BLOCK)
        tl.store(out + row + i, tl.load(x + row + i, i < columns) * scale, i < columns)


@triton.autotune(
    [
        triton.Config({"M": m, "N": n, "K": k}, num_warps=warps, num_stages=3)
        for m, n in ((64, 64), (64, 128), (128, 128), (128, 256))
        for k in (32, 64)
        for warps in (4, 8)
    ],
    ["side"],
)
@triton.jit
def product_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    side: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
) -> None:
    rows = (tl.program_id(0) * M + tl.arange(0, M))[:, None]
    columns = (tl.program_id(1) * N + tl.arange(0, N))[None, :]
    total = tl.zeros((M, N), tl.float32)
    for first in range(0, side, K):
        k = first + tl.arange(0, K)
        left = tl.load(a + rows * side + k[None, :], (rows < side) & (k[None, :] < side), 0)
        right = tl.load(b + k[:, None] * side + columns, (k[:, None] < side) & (columns < side), 0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * side + columns, total, (rows < side) & (columns < side))


def gelu(n: int) -> Callable[[], Any]:
    x, out = torch.randn(n, device="cuda"), torch.empty(n, device="cuda")
    return lambda: gelu_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, out, n)


def norm(size: tuple[int, int]) -> Callable[[], Any]:
    x = torch.randn(size, device="cuda", dtype=torch.bfloat16)
    out = torch.empty_like(x)
    return lambda: norm_kernel[(size[0],)](x, out, *size)


def product(side: int) -> Callable[[], Any]:
    a, b, c = (torch.randn(side, side, device="cuda", dtype=torch.float16) for _ in range(3))

    def grid(meta: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(side, meta["M"]), triton.cdiv(side, meta["N"])

    return lambda: product_kernel[grid](a, b, c, side)


WORKLOADS: dict[str, tuple[Callable[[Any], Callable[[], Any]], list[Any]]] = {
    "gelu": (gelu, [1 << 22, 1 << 18, 1 << 25]),
    "norm": (norm, [(4096, 4096), (512, 1024), (16384, 8192)]),
    "product": (product, [2048, 512, 4096]),
}
