"""Multiplies two matrices with the cubin that `gridtune tune matmul` has chosen."""

import time

import cupy

import gridtune


def main() -> None:
    n = 2000
    a = (cupy.arange(n * n) % 7).astype(cupy.float32).reshape(n, n)
    b = (cupy.arange(n * n) % 5).astype(cupy.float32).reshape(n, n)
    c = cupy.empty_like(a)
    cupy.cuda.Device().synchronize()

    start = time.perf_counter()
    matmul = gridtune.ServedKernel("matmul")
    used = matmul.launch((n, n, n), a, b, c, n, n, n)
    first_ms = 1e3 * (time.perf_counter() - start)

    if not cupy.array_equal(c[::97].astype(cupy.int64), a[::97].astype(int) @ b.astype(int)):
        raise SystemExit("the product is wrong")
    print(f"{used.launch.origin} launch with {dict(used.parameters)}: right")
    print(f"opening it, loading it and its first launch call: {first_ms:.2f} ms")


if __name__ == "__main__":
    main()
