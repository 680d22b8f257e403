"""Tunes a Triton kernel, and checks the result. A second run finds the winner stored."""

import torch
import triton
import triton.language as tl

from gridtune.triton import autotune

N = 1 << 24


@autotune({"BLOCK": [256, 1024, 4096], "num_warps": [2, 4, 8]}, key=["n"])
@triton.jit
def saxpy(a, x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def main() -> None:
    x, y = torch.rand(2, N, device="cuda")
    expected = 2 * x + y

    saxpy[lambda meta: (triton.cdiv(N, meta["BLOCK"]),)](2.0, x, y, N)

    torch.testing.assert_close(y, expected)
    print(f"BLOCK={saxpy.best_config.kwargs['BLOCK']}: right")


if __name__ == "__main__":
    main()
