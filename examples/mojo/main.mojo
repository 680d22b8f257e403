"""Launches saxpy with the grid and block that gridtune serves, and checks the result."""

from max.gpu.host import DeviceContext

from gridtune import Kernel
from saxpy_kernel import saxpy


def main() raises:
    comptime n = 5_000_000
    var gpu = DeviceContext()
    var x = gpu.enqueue_create_buffer[DType.float32](n)
    var y = gpu.enqueue_create_buffer[DType.float32](n)
    x.enqueue_fill(3)
    y.enqueue_fill(1)

    var tuned = Kernel("mojo_saxpy")
    var launch = tuned.query(n)
    gpu.enqueue_function[saxpy](
        Float32(2),
        x,
        y,
        Int64(n),
        grid_dim=launch.grid_dim(),
        block_dim=launch.block_dim(),
    )

    with y.map_to_host() as result:
        for i in range(n):
            if result[i] != 7:
                raise Error("element ", i, " is wrong")
    print(
        "tuned" if launch.is_tuned() else "default",
        "launch of",
        launch.grid_x,
        "blocks of",
        launch.block_x,
        "threads: right",
    )
