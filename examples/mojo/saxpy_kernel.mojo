"""The kernel, for both the program and the PTX that is tuned."""

from max.gpu import block_dim, block_idx, grid_dim, thread_idx


def saxpy(
    a: Float32,
    x: Pointer[Float32, MutAnyOrigin],
    y: Pointer[Float32, MutAnyOrigin],
    n: Int64,
):
    """Computes y = a * x + y, on any grid."""
    var first = Int(block_idx.x) * Int(block_dim.x) + Int(thread_idx.x)
    for i in range(first, Int(n), Int(grid_dim.x) * Int(block_dim.x)):
        y[unsafe_offset=i] = a * x[unsafe_offset=i] + y[unsafe_offset=i]
