// Ordinary kernels whose block, and mostly whose total, is free.
#include "tests/client/ptx/kernels/ordinary.cuh"

// A guarded update in place.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_saxpy(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  y[i] += 2 * x[i];
}

// A size_t index from a 32-bit product.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_size_t(float* y, size_t n) {
  size_t i = GX;
  if (i < n) {
    y[i] = 0;
  }
}

// A 64-bit index.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_int64(float* y, int64_t n) {
  int64_t i = WIDE_GX;
  if (i < n) {
    y[i] = 0;
  }
}

// The bound is a product.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_product(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i < n * k * 3) {
    y[i] = x[i / k] + x[i % k];
  }
}

// The guard is on the row.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_quotient(float* y, float* x, int* z, int n, int k) {
  int r = GX / k, c = GX % k;
  if (r < n) {
    y[r * k + c] = r;
  }
}

// The guard is on a quotient by a constant.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_quotient_by_3(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i / 3 < n) {
    y[i] = x[i / 3];
  }
}

// The guard is on a 64-bit quotient.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_wide_quotient(float* y, int64_t n, int64_t k) {
  int64_t i = WIDE_GX;
  if (i / k < n) {
    y[i] = i % k;
  }
}

// The guard is on a signed quotient by 4.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_signed_quotient_by_4(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i / 4 < n) {
    y[i] = 1;
  }
}

// The index is split in four, and each part is tested.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_four_coordinates(float* y, int a, int b, int c, int d) {
  int i = GX, p = i / (a * b * c), q = (i - p * a * b * c) / (a * b), r = i / a % b, s = i % a;
  if (p >= d || q >= c || r >= b || s >= a) {
    return;
  }
  y[i] = p + q + r + s;
}

// The guard is on a quotient by multiplication.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_by_fast_divider(float* y, Divider d, unsigned n) {
  if (d.of(GX) < n) {
    y[GX] = 1;
  }
}

// Each thread has two items.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_pairs(float* y, float* x, int* z, int n, int k) {
  int64_t i = 2 * WIDE_GX;
  if (i >= n) {
    return;
  }
  y[i] = x[i + 1];
  y[i + 1] = x[i];
}

// A float4 or else a tail.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_vector_and_tail(float* y, float* x, int* z, int n, int k) {
  int i = GX * 4;
  if (i + 3 < n) {
    *(float4*)(y + i) = *(float4*)(x + i);
  } else {
    for (; i < n; ++i) {
      y[i] = x[i];
    }
  }
}

// Four items, each with its guard.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_unrolled_items(float* y, float* x, int* z, int n, int k) {
  UNROLL for (int j = 0; j < 4; ++j) {
    int i = GX * 4 + j;
    if (i < n) {
      y[i] = x[i];
    }
  }
}

// A chunk whose loop has two tests.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_chunk_two_tests(float* y, float* x, int* z, int n, int k) {
  int a = GX * k;
  for (int j = 0; j < k && a + j < n; ++j) {
    y[a + j] = 1;
  }
}

// The bound is a minimum.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_minimum(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i < min(n, k)) {
    y[i] = 1;
  }
}

// An argument selects the bound.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_selected_bound(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i < (k ? n : n / 2)) {
    y[i] = 1;
  }
}

// The bound is a power of two.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_power_of_two(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i < 1 << k) {
    y[i] = x[i ^ n];
  }
}

// The bound is rounded up.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_rounded_up(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i < (n + 31) / 32 * 32) {
    y[i] = i < n ? x[i] : 0;
  }
}

// The bound is a quotient by 3.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_ceiling_by_3(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i < (n + 2) / 3) {
    y[i] = 1;
  }
}

// The bound is a 64-bit quotient.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_wide_quotient_bound(float* y, size_t n, size_t k) {
  size_t i = WIDE_GX;
  if (i < n / k) {
    y[i] = 1;
  }
}

// The guard compares pointers.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_on_pointers(float* y, float* x, int* z, int n, int k) {
  float* p = y + GX;
  if (p < x) {
    *p = 0;
  }
}

// A stencil skips the ends.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_interior(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i > 0 && i < n - 1) {
    y[i] = x[i - 1] + x[i + 1];
  }
}

// The ends are stored by equality.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_boundary_cases(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  if (i == 0 || i == n - 1) {
    y[i] = 0;
  } else if (i < n) {
    y[i] = x[i - 1];
  }
}

// The index counts down.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_reversed(float* y, float* x, int* z, int n, int k) {
  int i = n - 1 - int(GX);
  if (i >= 0) {
    y[i] = x[GX];
  }
}

// The index starts at an argument.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_offset(float* y, float* x, int* z, int n, int k) {
  int i = k + GX;
  if (i <= n) {
    y[i] = 1;
  }
}

// The bound is a literal.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_literal(float* y, float* x, int* z, int n, int k) {
  if (GX < 1000) {
    y[GX] = 1;
  }
}

// The bound is in a struct.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_struct(View v) {
  int64_t i = WIDE_GX;
  if (i < v.count) {
    v.data[i * v.step] = 0;
  }
}

// The bound has 16 bits.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_short_bound(float* y, unsigned short n) {
  if (GX < n) {
    y[GX] = 0;
  }
}

// A struct's arrays are indexed at run time.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_strided_tensor(float* y, float* x, Shape s, int n) {
  GUARD(i);
  int o = 0, r = i;
  for (int d = s.rank - 1; d >= 0; --d) {
    o += r % s.sizes[d] * s.strides[d];
    r /= s.sizes[d];
  }
  y[i] = x[o];
}

// A partner is found by exclusive or.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_bitonic(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  int j = i ^ k;
  if (j > i && y[i] > y[j]) {
    float t = y[i];
    y[i] = y[j];
    y[j] = t;
  }
}

// Two guards.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_2d(float* y, float* x, int* z, int n, int k) {
  int c = GX, r = GY;
  if (c < n && r < k) {
    y[r * n + c] = x[c * k + r];
  }
}

// Three guards.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_3d(float* y, float* x, int* z, int n, int k) {
  int a = GX, b = GY, c = GZ;
  if (a >= n || b >= k || c >= k) {
    return;
  }
  y[(c * k + b) * n + a] = 0;
}

// A naive product of matrices.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_matmul(float* y, float* x, int* z, int n, int k) {
  int c = GX, r = GY;
  if (c < n && r < n) {
    float s = 0;
    for (int j = 0; j < k; ++j) {
      s += x[r * k + j] * x[j * n + c];
    }
    y[r * n + c] = s;
  }
}

// The index is by __umul24.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_mul24(float* y, float* x, int* z, int n, int k) {
  unsigned i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x;
  if (i < n) {
    y[i] = 0;
  }
}

// Sine and cosine.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_sine(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  y[i] = sinf(x[i]) + cosf(x[i] * 3);
}

// Double functions.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_double_math(double* y, int n) {
  GUARD(i);
  y[i] = pow(y[i], 1.7) + tan(y[i]) + erfc(y[i]);
}

// An assertion behind the guard.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_assert(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  assert(z[i] < k);
  y[i] = x[z[i]];
}

// An assertion on the arguments comes first.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_assert_on_arguments(float* y, float* x, int* z, int n, int k) {
  assert(k % 4 == 0);
  GUARD(i);
  y[i] = 0;
}

// A maximum by compare-and-swap.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_cas_max(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  cas_max(y + z[i], x[i]);
}

// A compare-and-swap that may give up early.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_cas_early_exit(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  int v = x[i], o = *z;
  while (o < v) {
    int a = o;
    o = atomicCAS(z, a, v);
    if (o == a) {
      break;
    }
  }
}

// An atomic on half.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_half_atomic(__half* y, int* z, int n) {
  GUARD(i);
  atomicAdd(y + z[i], __float2half(1));
}

// A sparse row.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_csr(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  float s = 0;
  for (int j = z[i]; j < z[i + 1]; ++j) {
    s += x[j];
  }
  y[i] = s;
}

// A chain of parents.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_find_root(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  int p = i;
  while (z[p] != p) {
    p = z[p];
  }
  y[i] = p;
}

// A binary search.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_binary_search(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  int a = 0, b = k;
  while (a < b) {
    int m = (a + b) / 2;
    if (x[m] < y[i]) {
      a = m + 1;
    } else {
      b = m;
    }
  }
  z[i] = a;
}

// A texture.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_texture(float* y, cudaTextureObject_t t, int n, int k) {
  int c = GX, r = GY;
  if (c < n && r < k) {
    y[r * n + c] = tex2D<float>(t, c, r);
  }
}

// A callee gives the index.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_index_from_callee(float* y, float* x, int* z, int n, int k) {
  int i = global_index();
  if (i < n) {
    y[i] = squash(x[i]);
  }
}

// A switch.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_switch(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  switch (z[i]) {
    case 0:
      y[i] = 1;
      break;
    case 1:
      y[i] = x[i];
      break;
    case 2:
      x[i] = 4;
      break;
    case 3:
      y[i] = expf(x[i]);
      break;
    case 4:
      z[i] = 0;
      break;
    default:
      y[i] = 0;
  }
}

// A local array is sorted.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_local_sort(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  float t[9];
  for (int j = 0; j < 9; ++j) {
    int p = j;
    float v = x[i + j];
    for (; p && t[p - 1] > v; --p) {
      t[p] = t[p - 1];
    }
    t[p] = v;
  }
  y[i] = t[4];
}

// A clamped load comes before the guard.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_clamped_load(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  float v = x[min(i, n - 1)];
  if (i < n) {
    y[i] = v;
  }
}

// Eight bfloat16 at once.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_packed_bfloat16(Packed* y, int n) {
  int i = GX * 8;
  if (i >= n) {
    return;
  }
  Packed p = y[i / 8];
  for (auto& v : p.v) {
    v = float(v) * tanhf(v);
  }
  y[i / 8] = p;
}

// The index by way of this_thread_block.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_cg_block(float* y, float* x, int* z, int n, int k) {
  auto b = cg::this_thread_block();
  int i = b.group_index().x * b.group_dim().x + b.thread_index().x;
  if (i < n) {
    y[i] = 0;
  }
}

// The grid's thread_rank, which holds for blocks of one row.
// Proved: x_guard
extern "C" __global__ void guard_cg_grid_rank(float* y, float* x, int* z, int n, int k) {
  auto i = cg::this_grid().thread_rank();
  if (i < n) {
    y[i] = 0;
  }
}

// The block's thread_rank and size, which hold for blocks of one row.
// Proved: x_guard
extern "C" __global__ void guard_cg_block_rank(float* y, float* x, int* z, int n, int k) {
  auto b = cg::this_thread_block();
  int i = blockIdx.x * b.size() + b.thread_rank();
  if (i < n) {
    y[i] = 0;
  }
}

// blockIdx.y is a batch.
// Proved: x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void guard_batch_in_block_y(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  y[blockIdx.y * n + i] = x[i];
}

// A block has a tile of four times its side.
// Proved: x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void guard_tile_of_four(float* y, float* x, int* z, int n, int k) {
  int i = blockIdx.x * blockDim.x * 4 + threadIdx.x * 4;
  if (i < n) {
    y[blockIdx.y * n + i] = 0;
  }
}

// No guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void plain_no_guard(float* y, float* x, int* z, int n, int k) {
  y[GX] = x[GX];
}

// The total is a pitch.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void plain_total_as_pitch(float* y, float* x, int* z, int n, int k) {
  y[GY * TX + GX] = 1;
}

// An image is spread to columns.
// Proved: any_block bounds_guard
extern "C" __global__ void stride_im2col(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    int w = i % k, h = i / k;
    float* o = y + h * 9 * k + w;
    for (int a = 0; a < k; ++a) {
      for (int b = 0; b < k; ++b) {
        *o = h + a < n ? x[(h + a) * k + w + b] : 0;
        o += n;
      }
    }
  }
}

// A pitched array is updated in place.
// Proved: any_block bounds_guard
extern "C" __global__ void stride_pitched_in_place(float* y, int n, int k, int pitch) {
  EACH(i) y[i / k * pitch + i % k] *= 2;
}

// A scatter by a permutation.
// Proved: any_block bounds_guard
extern "C" __global__ void stride_scatter(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[z[i]] = x[i];
}

// A table of rows is indexed by the item.
// Proved: any_block bounds_guard
extern "C" __global__ void stride_batched_pointers(float** p, float* x, int n, int k) {
  EACH(i) p[i / k][i % k] = x[i];
}

// An integer sum ends in an atomic.
// Proved: any_block
extern "C" __global__ void stride_integer_sum(float* y, float* x, int* z, int n, int k) {
  int s = 0;
  EACH(i) s += z[i];
  atomicAdd((int*)y, s);
}

// The row is the global index over 32.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_row_by_quotient(float* y, float* x, int* z, int n, int k) {
  int r = GX / 32;
  if (r >= n) {
    return;
  }
  float s = 0;
  for (int j = LANE; j < k; j += 32) {
    s += x[r * k + j];
  }
  s = warp_sum(s);
  if (LANE == 0) {
    y[r] = s;
  }
}

// The same in signed arithmetic.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_row_signed(float* y, float* x, int* z, int n, int k) {
  int t = GX, r = t / 32, l = t % 32;
  if (r >= n) {
    return;
  }
  float s = warp_sum(x[r * 32 + l]);
  if (l == 0) {
    y[r] = s;
  }
}

// The row is from the warps of a block.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_row_by_warps_per_block(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  if (r >= n) {
    return;
  }
  float m = warp_max(x[r * 32 + LANE]);
  y[r * 32 + LANE] = expf(x[r * 32 + LANE] - m);
}

// The same with warpSize.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_row_by_warp_size(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * (blockDim.x / warpSize) + threadIdx.x / warpSize, l = threadIdx.x % warpSize;
  if (r < n) {
    y[r * 32 + l] = warp_sum(x[r * 32 + l]);
  }
}

// The block's base is divided.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_row_product_first(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * blockDim.x / 32 + threadIdx.x / 32;
  if (r < n) {
    y[r * 32 + LANE] = warp_sum(x[r * 32 + LANE]);
  }
}

// A tile of cooperative groups.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_row_cg_tile(float* y, float* x, int* z, int n, int k) {
  auto w = cg::tiled_partition<32>(cg::this_thread_block());
  int r = blockIdx.x * w.meta_group_size() + w.meta_group_rank();
  if (r >= n) {
    return;
  }
  float s = x[r * 32 + w.thread_rank()];
  for (int d = 16; d; d /= 2) {
    s += w.shfl_down(s, d);
  }
  if (w.thread_rank() == 0) {
    y[r] = s;
  }
}

// A row for each half of a warp.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_half_rows(float* y, float* x, int* z, int n, int k) {
  int r = GX / 16;
  float v = r < n ? x[GX] : 0;
  for (int d = 8; d; d /= 2) {
    v += __shfl_xor_sync(~0u, v, d, 16);
  }
  if (r < n && threadIdx.x % 16 == 0) {
    y[r] = v;
  }
}

// A warp's sum ends in an atomic.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_sum_then_atomic(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  float s = warp_sum(i < n ? x[i] : 0);
  if (LANE == 0 && i < n) {
    atomicAdd(y, s);
  }
}

// A ballot packs bits.
// Proved: warp x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_ballot_bits(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  unsigned b = __ballot_sync(~0u, i < n && x[i] > 0);
  if (LANE == 0 && i < n) {
    z[i / 32] = b;
  }
}

// A row for each threadIdx.y.
// Proved: block_row x_guard
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void rows_of_block(float* y, float* x, int* z, int n, int k) {
  int r = blockIdx.x * blockDim.y + threadIdx.y;
  if (r >= n) {
    return;
  }
  float s = 0;
  for (int j = threadIdx.x; j < k; j += 32) {
    s += x[r * k + j];
  }
  s = warp_sum(s);
  if (threadIdx.x == 0) {
    y[r] = s;
  }
}

// Waiting for the kernel before it does not tie a thread to its block.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void dependent_launch(float* y, int n) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] += 1;
  }
}

// One thread of each group has the group's element to itself.
// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void guard_first_of_group(float* y, float* x, int* z, int n, int k) {
  GUARD(i);
  if (i % k == 0) {
    y[i / k] = x[i] > 0 ? y[i / k] + x[i] : 0;
  }
}
