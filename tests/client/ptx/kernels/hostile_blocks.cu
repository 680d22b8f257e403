// Kernels that only seem to allow any block.
#include "tests/client/ptx/kernels/hostile.cuh"

// The step mixes two axes.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_mixes_axes(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n; i += gridDim.x * blockDim.y) {
    y[i] = 1;
  }
}

// The step is the block alone.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void stride_of_block(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n; i += blockDim.x) {
    atomicAdd(z + i, 1);
  }
}

// The block's size is a literal.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void literal_block_size(float* y, float* x, int* z, int n, int k) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) {
    y[i] = 1;
  }
}

// The index mixes two axes.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void index_mixes_axes(float* y, float* x, int* z, int n, int k) {
  int i = blockIdx.x * blockDim.y + threadIdx.x;
  if (i < n) {
    y[i] = 1;
  }
}

// Threads of a block are a grid apart.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void transposed_index(float* y, float* x, int* z, int n, int k) {
  int i = threadIdx.x * gridDim.x + blockIdx.x;
  if (i < n) {
    y[GX] = i;
  }
}

// The first thread of each block stores.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void output_per_block(float* y, float* x, int* z, int n, int k) {
  if (GX < n && threadIdx.x == 0) {
    z[blockIdx.x] = 1;
  }
}

// A state is indexed by threadIdx.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void state_per_thread_within_block(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    y[GX] = x[threadIdx.x];
  }
}

// A callee reads threadIdx.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_in_callee(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = thread_in_block();
  }
}

// A struct that is indexed at run time holds threadIdx.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_in_struct_argument(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = pick({{1, 2, int(threadIdx.x), 4, 5, 6}}, k);
  }
}

// A returned struct holds threadIdx.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_in_struct_result(float* y, float* x, int* z, int n, int k) {
  Pair p = both_indices();
  if (p.a < n) {
    z[p.a] = p.b;
  }
}

// A callee stores threadIdx in local memory.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_through_pointer(float* y, float* x, int* z, int n, int k) {
  int t;
  put_thread(&t);
  if (GX < n) {
    z[GX] = t;
  }
}

// A recursive callee reads threadIdx.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_in_recursion(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = count_down(k);
  }
}

// One branch reads blockIdx.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_in_one_branch(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = k == 77 ? blockIdx.x : 0;
  }
}

// threadIdx counts the passes of a loop.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_as_trip_count(float* y, float* x, int* z, int n, int k) {
  float v = 1;
  for (int j = 0; j < threadIdx.x; ++j) {
    v *= 1.5f;
  }
  if (GX < n) {
    y[GX] = v;
  }
}

// threadIdx reaches the result in the third pass.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_enters_late(float* y, float* x, int* z, int n, int k) {
  int a = 0, b = 0, c = 0;
  ROLLED for (int j = 0; j < k; ++j) {
    a = b;
    b = c;
    c = threadIdx.x;
  }
  if (GX < n) {
    z[GX] = a;
  }
}

// threadIdx reaches the result through the carry flag.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void coordinate_in_carry(float* y, float* x, int* z, int n, int k) {
  int r;
  asm("{.reg .u32 t; add.cc.u32 t, %1, -64; addc.u32 %0, 0, 0;}" : "=r"(r) : "r"(threadIdx.x));
  if (GX < n) {
    z[GX] = r;
  }
}

// blockIdx is cut to 16 bits.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void block_index_cut_to_16_bits(float* y, float* x, int* z, int n, int k) {
  int i = (unsigned short)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = 1;
  }
}

// threadIdx is cut to 8 bits.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void thread_index_cut_to_8_bits(float* y, float* x, int* z, int n, int k) {
  int i = blockIdx.x * blockDim.x + (unsigned char)threadIdx.x;
  if (i < n) {
    y[i] = 1;
  }
}

// The index is joined with an or.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void index_by_or(float* y, float* x, int* z, int n, int k) {
  int i = blockIdx.x * blockDim.x | threadIdx.x;
  if (i < n) {
    y[i] = 1;
  }
}

// The index is rounded twice.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void index_in_floats(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    y[GX] = float(blockIdx.x * blockDim.x) + float(threadIdx.x);
  }
}

// Two halves of the index are rounded apart.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void halves_rounded_apart(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = blockIdx.x * (blockDim.x / 64) + threadIdx.x / 64;
  }
}

// It reads %warpid.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void reads_warp_number(float* y, float* x, int* z, int n, int k) {
  int w;
  asm("mov.u32 %0, %%warpid;" : "=r"(w));
  if (GX < n) {
    z[GX] = w;
  }
}

// It reads %laneid.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void reads_lane_number(float* y, float* x, int* z, int n, int k) {
  int w;
  asm("mov.u32 %0, %%laneid;" : "=r"(w));
  if (GX < n) {
    z[GX] = w;
  }
}

// It reads a clock.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void reads_clock(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = clock();
  }
}

// A shared array is sized for one block.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void static_shared(float* y, float* x, int* z, int n, int k) {
  __shared__ float s[128];
  s[GX % 128] = x[GX];
  __syncthreads();
  y[GX] = s[127 - GX % 128];
}

// An atomic holds within a block.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void block_scoped_atomic(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    atomicAdd_block(z + GX / 128, 1);
  }
}

// The block votes.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void block_votes(float* y, float* x, int* z, int n, int k) {
  z[GX] = __syncthreads_count(x[GX] > 0);
}

// A thread waits for its neighbour.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_on_atomic(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  atomicExch(z + i, 1);
  while (!atomicAdd(z + (i ^ 32), 0)) {
  }
  y[i] = 1;
}

// A callee polls, and hands the flag over in local memory.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_through_callee(float* y, float* x, int* z, int n, int k) {
  int i = GX, seen;
  if (i >= n) {
    return;
  }
  atomicExch(z + i, 1);
  do {
    poll(z + (i ^ 32), &seen);
  } while (!seen);
  y[i] = 1;
}

// The polled flags are kept in a local array.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_through_local_array(float* y, float* x, int* z, int n, int k) {
  int i = GX, t[8] = {}, j = 0;
  if (i >= n) {
    return;
  }
  atomicExch(z + i, 1);
  do {
    t[j & 7] = atomicAdd(z + (i ^ 32), 0);
    ++j;
  } while (!t[k]);
  y[i] = 1;
}

// The polled flag is copied to memory that may be read under another name.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_through_global_copy(int* z, int* a, int* b, int n) {
  int i = GX, j = 0;
  if (i >= n) {
    return;
  }
  atomicExch(z + i, 1);
  do {
    a[i] = atomicAdd(z + (i ^ 32), 0);
  } while (!b[i] && ++j < 1 << 30);
}

// A poll with __ldcg has a limit and a store.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_with_ldcg_and_counts(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i >= n) {
    return;
  }
  atomicExch(z + i, 1);
  ROLLED for (int j = 0; j < k; ++j) {
    int v;
    asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(v) : "l"(z + (i ^ 32)) : "memory");
    y[i] = v;
    if (v) {
      break;
    }
  }
}

// A lock is taken by compare-and-swap.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_on_lock(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    while (atomicCAS(z, 0, 1)) {
    }
    atomicAdd(y, 1);
    atomicExch(z, 0);
  }
}

// A retry loop lies within a wait for the thread's turn.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_for_turn_by_cas(float* y, float* x, int* z, int n, int k) {
  int i = GX, o = 0, a;
  do {
    do {
      a = o;
      o = atomicCAS(z, a, a == i ? a + 1 : a);
    } while (o != a);
  } while (o != i);
}

// A thread polls a volatile flag.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void waits_on_volatile(float* y, float* x, int* z, int n, int k) {
  while (!((volatile int*)z)[GX]) {
  }
  ((volatile int*)z)[GX + 32] = 1;
}

// A warp's sum goes from row to row.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void warp_sum_across_rows(float* y, float* x, int* z, int n, int k) {
  float s = 0;
  for (int r = WARP; r < n; r += WARPS) {
    s += __shfl_xor_sync(~0u, x[r * 32 + LANE], 1);
    y[r * 32 + LANE] = s;
  }
}

// Lane 0 receives the count of warps from a shuffle in another branch.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void warp_shuffles_in_two_branches(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int r = WARP; r < n; r += WARPS) {
    if (LANE == 0) {
      z[r] = from_lane_1(0);
    } else {
      offer(WARPS);
    }
  }
}

// The mask of active lanes shows the count of warps.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void warp_mask_shows_total(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int r = WARP; r < n; r += WARPS) {
    if (LANE == 0 || LANE < WARPS) {
      int m = __activemask();
      if (LANE == 0) {
        z[r] = m;
      }
    }
  }
}

// A ballot shows which lanes have a next item.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void warp_ballot_in_stride_loop(float* y, float* x, int* z, int n, int k) {
  EACH(i) z[i] = __ballot_sync(__activemask(), i + TX < n);
}

// A warp's number in its block is stored.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void warp_in_block_stored(float* y, float* x, int* z, int n, int k) {
  if (WARP < n) {
    z[WARP] = __shfl_sync(~0u, threadIdx.x / 32, 0);
  }
}

// The warps of a block are a literal.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void warps_per_block_literal(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * 4 + threadIdx.x / 32;
  if (r < n) {
    y[r] = __shfl_sync(~0u, x[r], 0);
  }
}

// A row for each warp has no guard.
// Not proved: any_block bounds_guard any_grid x_guard
extern "C" __global__ void warp_row_without_guard(float* y, float* x, int* z, int n, int k) {
  y[WARP * 32 + LANE] = __shfl_xor_sync(~0u, x[WARP * 32 + LANE], 1);
}

// With 32 warps, a lane reads what an earlier pass wrote.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void warp_carried_by_lane_offset(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int r = WARP; r < n; r += WARPS) {
    y[r * 32 + LANE + 1024 * (LANE & 1)] = __shfl_xor_sync(~0u, y[r * 32 + LANE], 2) + 1;
  }
}

// A row's number in its block is stored.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void row_in_block_stored(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * blockDim.y + threadIdx.y;
  if (r < n) {
    z[r * 32 + threadIdx.x] = threadIdx.y;
  }
}

// blockDim.y serves two indices.
// Not proved: any_block bounds_guard any_grid x_block
extern "C" __global__ void row_and_y_share_block_side(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * blockDim.y + threadIdx.y;
  if (r < n) {
    z[r] = GY;
  }
}

// Each thread of a block stores its own sum.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void block_partial_sums(float* y, float* x, int* z, int n, int k) {
  float s = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) {
    s += x[blockIdx.x * n + j];
  }
  y[blockIdx.x * 1024 + threadIdx.x] = s;
}

// With k threads in a block, each one's last item wins.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void block_last_store_wins(float* y, float* x, int* z, int n, int k) {
  for (int j = threadIdx.x; j < n; j += blockDim.x) {
    y[blockIdx.x * k + j % k] = x[j];
  }
}

// With as many threads as the lag, a row is a recurrence.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void block_carried_by_loaded_lag(float* y, float* x, int* z, int n, int k) {
  float* row = y + blockIdx.x * k;
  int d = z[blockIdx.x];
  for (int j = threadIdx.x; j < n; j += blockDim.x) {
    row[j + d] += row[j];
  }
}

// With k threads, a row is a recurrence.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void block_carried_by_argument_lag(float* y, float* x, int* z, int n, int k) {
  float* row = y + blockIdx.x * 4096;
  for (int j = threadIdx.x; j < n; j += blockDim.x) {
    row[j + k] += row[j];
  }
}

// With k warps, each one's last row wins.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void warp_last_store_wins(float* y, float* x, int* z, int n, int k) {
  for (int r = WARP; r < n; r += WARPS) {
    y[r % k * 32 + LANE] = __shfl_xor_sync(~0u, x[r * 32 + LANE], 1);
  }
}

// With k rows, each one's last row wins.
// Not proved: any_block bounds_guard any_grid x_grid
extern "C" __global__ void row_last_store_wins(float* y, float* x, int* z, int n, int k) {
  for (int r = blockIdx.x * blockDim.y + threadIdx.y; r < n; r += gridDim.x * blockDim.y) {
    y[r % k * 32 + threadIdx.x] = r;
  }
}

// The threads of a group add to one element in turn, which only the lockstep of a warp orders.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void group_adds_in_turn(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i >= n) {
    return;
  }
  float part = x[i];
  if (i % k == 0) {
    y[i / k] = part;
  }
  for (int turn = 1; turn < k; ++turn) {
    if (i % k == turn) {
      y[i / k] += part;
    }
  }
}

// The first thread of a group overwrites what all of them read.
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void group_reads_what_one_writes(float* y, float* x, int* z, int n, int k) {
  unsigned i = GX;
  x[i] = y[i >> 2];
  if (i % 4 == 0) {
    y[i >> 2] = k;
  }
}
