// Ordinary kernels with grid-stride loops.
#include "tests/client/ptx/kernels/ordinary.cuh"

// An int loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_int(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = 2 * x[i] + y[i];
}

// An unsigned loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_unsigned(float* y, unsigned n) {
  for (unsigned i = GX; i < n; i += TX) {
    y[i] *= 2;
  }
}

// A size_t loop from 32-bit products.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_size_t(float* y, size_t n) {
  for (size_t i = GX; i < n; i += TX) {
    y[i] *= 2;
  }
}

// A 64-bit loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_int64(float* y, int64_t n) {
  for (int64_t i = WIDE_GX; i < n; i += WIDE_TX) {
    y[i] *= 2;
  }
}

// An int runs to a 64-bit bound.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_int_to_wide_bound(float* y, int64_t n) { EACH(i) y[i] *= 2; }

// An int runs to a size_t.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_int_to_size_t(float* y, size_t n) { EACH(i) y[i] *= 2; }

// An unsigned runs to a size_t.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_unsigned_to_size_t(float* y, size_t n) {
  for (unsigned i = GX; i < n; i += TX) {
    y[i] *= 2;
  }
}

// The step is held in an int.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_int_step(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  for (int i = GX; i < n; i += t) {
    y[i] = x[i];
  }
}

// A long index with an int step.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_wide_with_int_step(float* y, long n) {
  int s = GX, t = TX;
  for (long i = s; i < n; i += t) {
    y[i] += 1;
  }
}

// A 64-bit index with an int twin.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_twin_index(float* y, float* x, int* z, int n, int k) {
  TWIN_LOOP(i) y[i] = x[i] > 0 ? x[i] : 0;
}

// Pooling with a twin index.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_twin_pooling(float* y, float* x, int* z, int n, int k) {
  TWIN_LOOP(i) {
    int w = i % k, h = i / k % k;
    float m = -1e30f;
    int at = -1;
    for (int a = max(h - 1, 0); a < min(h + 2, k); ++a) {
      for (int b = max(w - 1, 0); b < min(w + 2, k); ++b) {
        if (x[a * k + b] > m) {
          m = x[at = a * k + b];
        }
      }
    }
    y[i] = m;
    z[i] = at;
  }
}

// Unrolled twice.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_unroll_2(float* y, float* x, int* z, int n, int k) {
  _Pragma("unroll 2") EACH(i) y[i] = x[i];
}

// Unrolled eight times.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_unroll_8(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  _Pragma("unroll 8") for (int i = GX; i < n; i += t) { y[i] += x[i]; }
}

// Unrolled 16 times in 64 bits.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_unroll_16_wide(float* y, int64_t n) {
  _Pragma("unroll 16") for (int64_t i = WIDE_GX; i < n; i += WIDE_TX) { y[i] += 1; }
}

// Unrolled 32 times.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_unroll_32(float* y, float* x, int* z, int n, int k) {
  _Pragma("unroll 32") EACH(i) y[i] = 0;
}

// A main loop and a tail.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_by_hand_tail(float* y, float* x, int* z, int n, int k) {
  int i = GX, t = TX;
  for (; i + t < n; i += 2 * t) {
    y[i] = x[i];
    y[i + t] = x[i + t];
  }
  if (i < n) {
    y[i] = x[i];
  }
}

// A loop on float4.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_vector(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n / 4; i += TX) {
    ((float4*)y)[i] = ((float4*)x)[i];
  }
}

// A loop in steps of four totals.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_vector_scaled(float* y, float* x, int* z, int n, int k) {
  for (int i = GX * 4; i < n; i += TX * 4) {
    *(float4*)(y + i) = *(float4*)(x + i);
  }
}

// A vector loop and a tail loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_vector_tail_loop(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n / 4; i += TX) {
    ((float4*)y)[i] = ((float4*)x)[i];
  }
  for (int i = n / 4 * 4 + GX; i < n; i += TX) {
    y[i] = x[i];
  }
}

// Each pass is a vector or a tail.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_vector_or_tail_inside(float* y, float* x, int* z, int n, int k) {
  for (int i = GX * 4; i < n; i += TX * 4) {
    if (i + 4 <= n) {
      *(float4*)(y + i) = *(float4*)(x + i);
    } else {
      for (int j = i; j < n; ++j) {
        y[j] = x[j];
      }
    }
  }
}

// The test is a break.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_while_true(float* y, float* x, int* z, int n, int k) {
  for (int i = GX;; i += TX) {
    if (i >= n) {
      break;
    }
    y[i] = 1;
  }
}

// The bound is inclusive.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_inclusive(float* y, float* x, int* z, int n, int k) {
  for (int i = GX + 1; i <= n; i += TX) {
    y[i] = x[i - 1];
  }
}

// The loop runs from k.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_range(float* y, float* x, int* z, int n, int k) {
  for (int i = k + GX; i < n; i += TX) {
    y[i] += 1;
  }
}

// The loop counts down.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_down(float* y, float* x, int* z, int n, int k) {
  for (int i = n - 1 - GX; i >= 0; i -= TX) {
    y[i] += 1;
  }
}

// Pointers step beside the index.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_pointers_beside(float* y, float* x, int* z, int n, int k) {
  y += GX;
  x += GX;
  EACH(i) {
    *y = *x;
    y += TX;
    x += TX;
  }
}

// Some items are skipped.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_continue(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    if (z[i] < 0) {
      continue;
    }
    y[i] = x[z[i]];
  }
}

// Item 0 has one more store.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_first_item_special(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    y[i] = 0;
    if (i == 0) {
      *z = n;
    }
  }
}

// The last item has one more store.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_last_item_special(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    y[i] = 0;
    if (i == n - 1) {
      *z = n;
    }
  }
}

// A stencil.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_stencil(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = (i > 0 ? x[i - 1] : 0) + (i + 1 < n ? x[i + 1] : 0);
}

// Two loops with two bounds.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_two_loops(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = 0;
  for (int i = GX; i < k; i += TX) {
    z[i] = 0;
  }
}

// An argument picks the loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_loop_in_each_branch(float* y, float* x, int* z, int n, int k) {
  if (k) {
    EACH(i) y[i] += x[i];
  } else {
    EACH(i) y[i] = x[i];
  }
}

// An argument picks the body.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_invariant_branch(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = k ? x[i] : -x[i] + y[i];
}

// A loop over batches has the stride loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_within_batches(float* y, float* x, int* z, int n, int k) {
  for (int b = 0; b < k; ++b) {
    EACH(i) y[b * n + i] += x[i];
  }
}

// Two nested stride loops.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_2d(float* y, float* x, int* z, int n, int k) {
  for (int r = GY; r < k; r += TY) {
    EACH(c) y[r * n + c] = x[c * k + r];
  }
}

// The same in place.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_2d_in_place(float* y, float* x, int* z, int n, int k) {
  for (int r = GY; r < k; r += TY) {
    EACH(c) y[r * n + c] *= 2;
  }
}

// The same with int steps.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_2d_int_steps(float* y, float* x, int* z, int n, int k) {
  int s = TX, t = TY;
  for (int r = GY; r < k; r += t) {
    for (int c = GX; c < n; c += s) {
      y[r * n + c] = 0;
    }
  }
}

// Three nested stride loops.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_3d(float* y, float* x, int* z, int n, int k) {
  for (int p = GZ; p < k; p += TZ) {
    for (int r = GY; r < k; r += TY) {
      EACH(c) y[(p * k + r) * n + c] = 1;
    }
  }
}

// A loop along x and a guard along y.
// Proved: any_block bounds_guard x_grid
// Not proved: any_grid
extern "C" __global__ void stride_x_guard_y(float* y, float* x, int* z, int n, int k) {
  int r = GY;
  if (r < k) {
    EACH(c) y[r * n + c] = 0;
  }
}

// blockIdx.y is a batch.
// Proved: x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_batch_in_block_y(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[blockIdx.y * n + i] += x[i];
}

// The grid's thread_rank and size, which hold for blocks of one row.
// Proved: x_grid
extern "C" __global__ void stride_cg_grid(float* y, float* x, int* z, int n, int k) {
  auto g = cg::this_grid();
  for (auto i = g.thread_rank(); i < n; i += g.size()) {
    y[i] = 0;
  }
}

// An index is split and joined again, in place.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_decomposed_in_place(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    int r = i / k, c = i % k;
    y[r * k + c] += x[c];
  }
}

// An update with an increment.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_blas_increment(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i * k] += x[i * k];
}

// Each item has an element in both halves.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_two_halves(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    float a = y[i], b = y[i + n];
    y[i] = a + b;
    y[i + n] = a - b;
  }
}

// A struct of three is updated in place.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_float3(float3* p, float3* v, int n) {
  EACH(i) {
    p[i].x += v[i].x;
    p[i].y += v[i].y;
    p[i].z += v[i].z;
  }
}

// An optimiser's step.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_adam(float* p, float* g, float* m, float* v, size_t n, float b) {
  for (size_t i = GX; i < n; i += TX) {
    m[i] = b * m[i] + (1 - b) * g[i];
    v[i] = b * v[i] + g[i] * g[i];
    p[i] -= m[i] / (sqrtf(v[i]) + 1e-8f);
  }
}

// A gather.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_gather(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = x[z[i / k] * k + i % k];
}

// A histogram.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_histogram(float* y, float* x, int* z, int n, int k) {
  EACH(i) atomicAdd(z + int(x[i]), 1);
}

// A count.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_count(float* y, float* x, int* z, int n, int k) {
  EACH(i) if (x[i] > 0) { atomicAdd(z, 1); }
}

// All items store one flag.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_flag(float* y, float* x, int* z, int n, int k) {
  EACH(i) if (isnan(x[i])) { *z = 1; }
}

// The data picks the counter of a ticket.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_partition(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = atomicAdd(z + (int(x[i]) & 255), 1);
}

// Sums of columns.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_column_sums(float* y, float* x, int* z, int n, int k) {
  EACH(i) atomicAdd(z + i % k, int(x[i]));
}

// A transposition.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_transpose(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i % k * (n / k) + i / k] = x[i];
}

// A transposition in 64 bits, whose divisions have a shortcut for small numbers.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_wide_transpose(float* y, float* x, int64_t n, int64_t rows,
                                                 int64_t columns) {
  for (int64_t i = WIDE_GX; i < n; i += WIDE_TX) {
    y[i % columns * rows + i / columns] = x[i];
  }
}

// An argument picks a loop that transposes or one that copies.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_transpose_or_copy(float* y, float* x, int* z, int n, int k) {
  if (k > 1) {
    EACH(i) y[i % k * (n / k) + i / k] = x[i];
  } else {
    EACH(i) y[i] = x[i];
  }
}

// The first item also writes past the last one.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_end_marker(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    y[i] = x[i];
    if (i == 0) {
      y[n] = -1;
    }
  }
}

// Two flags lie side by side.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_two_flags(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    if (isnan(x[i])) {
      z[0] = 1;
    }
    if (isinf(y[i])) {
      z[1] = 2;
    }
  }
}

// A compaction by ticket.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_compact(float* y, float* x, int* z, int n, int k) {
  EACH(i) if (x[i] > 0) { y[atomicAdd(z, 1)] = x[i]; }
}

// A maximum by compare-and-swap.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_cas_max(float* y, float* x, int* z, int n, int k) {
  EACH(i) cas_max(y + z[i], x[i]);
}

// A double sum by compare-and-swap.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_cas_double(double* y, double* x, int* z, int n) {
  EACH(i) cas_add(y + z[i], x[i]);
}

// Sine and cosine.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_sine(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = sinf(x[i]) * cosf(y[i]);
}

// sincosf.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_sincos(float* y, float* x, int* z, int n, int k) {
  EACH(i) sincosf(x[i], y + 2 * i, y + 2 * i + 1);
}

// A double sine.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_double_sine(double* y, int n) {
  EACH(i) y[i] = sin(y[i]) + cos(2 * y[i]);
}

// Double pow, exp and division.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_double_pow(double* y, int n) {
  EACH(i) y[i] = pow(y[i], 2.5) / exp(y[i]);
}

// GELU.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_gelu(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = x[i] * 0.5f * (1 + erff(x[i] * 0.7071f)) + fmodf(x[i], 3) + powf(x[i], k);
}

// An assertion on each item.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_assert(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    assert(z[i] >= 0 && z[i] < k);
    y[i] = x[z[i]];
  }
}

// An assertion on the arguments comes first.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_assert_on_arguments(float* y, float* x, int* z, int n, int k) {
  assert(k > 0);
  EACH(i) y[i] = 0;
}

// half2.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_half2(__half2* y, __half2 a, int n) {
  EACH(i) y[i] = __hfma2(a, y[i], a);
}

// bfloat16.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_bfloat16(__nv_bfloat16* y, float* x, int n) {
  EACH(i) y[i] = __float2bfloat16(x[i]) + y[i];
}

// Bytes.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_bytes(unsigned char* y, size_t n) {
  for (size_t i = GX; i < n; i += TX) {
    y[i] = 255 - y[i];
  }
}

// A functor and a lambda.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_functor(float* y, Scale f, int n) {
  for_each(n, [=](int i) { y[i] = f(y[i]); });
}

// A callee in the loop.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_callee(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = squash(x[i]);
}

// A local table of constants.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_local_table(float* y, float* x, int* z, int n, int k) {
  const float t[5] = {1, 4, 6, 4, 1};
  EACH(i) y[i] = t[z[i]];
}

// A struct's arrays are indexed at run time.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_strided_tensor(float* y, float* x, Shape s, int n) {
  EACH(i) {
    int o = 0, r = i;
    for (int d = s.rank - 1; d >= 0; --d) {
      o += r % s.sizes[d] * s.strides[d];
      r /= s.sizes[d];
    }
    y[i] = x[o];
  }
}

// Taps in constant memory.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_constant_taps(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    float s = 0;
    for (int j = 0; j < k; ++j) {
      s += taps[j] * x[i + j];
    }
    y[i] = s;
  }
}

// A hash of the index.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_hash(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    unsigned h = i * 2654435761u + k;
    h ^= h >> 15;
    y[i] = h * 0x1p-32f;
  }
}

// A 64-bit hash of the index.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_wide_hash(uint64_t* y, uint64_t s, int n) {
  EACH(i) {
    uint64_t h = s + i * 0x9e3779b97f4a7c15ull;
    y[i] = h ^ h >> 31;
  }
}

// The index is the value.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_iota(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    z[i] = i * k + 3;
    y[i] = i * 0.5f;
  }
}

// An inner loop of unknown length.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_mandelbrot(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    float a = 0, c = x[i];
    int j = 0;
    for (; j < k && a < 2; ++j) {
      a = a * a + c;
    }
    z[i] = j;
  }
}

// A sparse row for each item.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_csr(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    float s = 0;
    for (int j = z[i]; j < z[i + 1]; ++j) {
      s += x[j];
    }
    y[i] = s;
  }
}

// A factor is loaded.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_scalar_from_memory(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] *= *x;
}

// A 64-bit index is split.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_wide_division(float* y, float* x, int64_t n, int64_t a,
                                                int64_t b) {
  for (int64_t i = WIDE_GX; i < n; i += WIDE_TX) {
    y[i] = x[i / a % b * a + i % a];
  }
}

// The bound is a literal.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_literal_bound(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < 1 << 20; i += TX) {
    y[i] = 0;
  }
}

// Restricted pointers.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void stride_restrict(float* __restrict__ y, const float* __restrict__ x,
                                           int n) {
  int t = TX;
  for (int i = GX; i < n; i += t) {
    y[i] = x[i] + x[0];
  }
}

// The bound is loaded once.
// Proved: any_block any_grid
extern "C" __global__ void stride_bound_in_memory(float* y, float* x, int* z, int n, int k) {
  int m = *z;
  for (int i = GX; i < m; i += TX) {
    y[i] = 0;
  }
}

// The bound is in constant memory.
// Proved: any_block any_grid
extern "C" __global__ void stride_bound_in_constant(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < constant_count; i += TX) {
    y[i] = 0;
  }
}

// Rows in a stride loop of warps.
// Proved: warp x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_rows_stride(float* y, float* x, int* z, int n, int k) {
  for (int r = GX / 32; r < n; r += TX / 32) {
    float s = 0;
    for (int j = LANE; j < k; j += 32) {
      s += x[r * k + j];
    }
    s = warp_sum(s);
    if (LANE == 0) {
      y[r] = s;
    }
  }
}

// The same with signed quotients.
// Proved: warp x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_rows_stride_signed(float* y, float* x, int* z, int n, int k) {
  int t = GX, m = TX;
  for (int r = t / 32; r < n; r += m / 32) {
    y[r * 32 + LANE] = warp_sum(x[r * 32 + LANE]);
  }
}

// Threads stride over whole warps of items.
// Proved: warp x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void warp_items_stride(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n * 32; i += TX) {
    y[i] = warp_sum(x[i]);
  }
}

// The same in a stride loop.
// Proved: block_row x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void rows_of_block_stride(float* y, float* x, int* z, int n, int k) {
  for (int r = blockIdx.x * blockDim.y + threadIdx.y; r < n; r += gridDim.x * blockDim.y) {
    for (int j = threadIdx.x; j < k; j += blockDim.x) {
      y[r * k + j] = x[j];
    }
  }
}

// A block copies a row.
// Proved: thread_within_block x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void block_per_row(float* y, float* x, int* z, int n, int k) {
  for (int j = threadIdx.x; j < k; j += blockDim.x) {
    y[blockIdx.x * k + j] = x[z[blockIdx.x] * k + j];
  }
}

// A block updates rows in place.
// Proved: thread_within_block x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void block_per_row_in_place(float* y, float* x, int* z, int n, int k) {
  for (int r = blockIdx.x; r < n; r += gridDim.x) {
    for (int64_t j = threadIdx.x; j < k; j += blockDim.x) {
      y[int64_t(r) * k + j] *= x[r];
    }
  }
}

// A block rotates pairs in place.
// Proved: thread_within_block x_grid
// Not proved: any_block bounds_guard any_grid
extern "C" __global__ void block_rotary(float* y, float* x, int* z, int n, int k) {
  float* p = y + blockIdx.x * 2 * k;
  for (int j = threadIdx.x; j < k; j += blockDim.x) {
    float a = p[j], b = p[j + k];
    p[j] = a * x[j] - b;
    p[j + k] = b * x[j] + a;
  }
}

// Each item is loaded from one of two arrays.
// Proved: any_block bounds_guard any_grid
extern "C" __global__ void joined_arrays(float* y, float* x, float* w, int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] = *(i < k ? x + i : w + (i - k));
  }
}
