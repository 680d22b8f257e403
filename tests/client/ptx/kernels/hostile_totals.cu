// Kernels that only seem to allow another total.
#include "tests/client/ptx/kernels/hostile.cuh"

// Local memory holds the total.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void local_holds_total(float* y, float* x, int* z, int n, int k) {
  int t[2];
  put_two(t, TX);
  EACH(i) z[i] = t[k];
}

// Each item stores the total.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void total_stored(float* y, float* x, int* z, int n, int k) {
  EACH(i) z[i] = TX;
}

// Each thread stores its own sum.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void partial_sum_per_thread(float* y, float* x, int* z, int n, int k) {
  float s = 0;
  EACH(i) s += x[i];
  y[GX] = s;
}

// An atomic counts the threads.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void threads_counted(float* y, float* x, int* z, int n, int k) {
  atomicAdd(z, 1);
  EACH(i) y[i] = 0;
}

// Starts are two apart, and steps one total.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void start_twice_index(float* y, float* x, int* z, int n, int k) {
  for (int i = 2 * GX; i < n; i += TX) {
    atomicAdd(z + i, 1);
  }
}

// The start is cut to 16 bits.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void index_cut_to_16_bits(float* y, float* x, int* z, int n, int k) {
  for (int i = (unsigned short)GX; i < n; i += TX) {
    atomicAdd(z + i, 1);
  }
}

// The loop skips its first pass.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void start_at_total(float* y, float* x, int* z, int n, int k) {
  for (int i = GX + TX; i < n; i += TX) {
    y[i] = 1;
  }
}

// The loop skips its last pass.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void bound_less_total(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i + int(TX) < n; i += TX) {
    y[i] = 1;
  }
}

// The loop ends only if the total divides n.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void loop_until_equal(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i != n + GX; i += TX) {
    y[i] = 1;
  }
}

// The first pass has no guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void do_while_without_guard(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  do {
    y[i] = 1;
    i += TX;
  } while (i < n);
}

// The count of passes is rounded down.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void passes_rounded_down(float* y, float* x, int* z, int n, int k) {
  for (int p = 0; p < n / int(TX); ++p) {
    y[GX + p * TX] = 1;
  }
}

// The count of passes is rounded up, with no guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void passes_rounded_up(float* y, float* x, int* z, int n, int k) {
  for (int p = 0; p < (n + int(TX) - 1) / int(TX); ++p) {
    y[GX + p * TX] = 1;
  }
}

// The same with a bound that no launch's arguments show.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void unsigned_start_below_zero_loaded_bound(float* y, float* x, int* z, int n,
                                                                  int k) {
  unsigned m = *z;
  ROLLED for (unsigned i = GX - k; i < m; i += TX) { y[i] = 1; }
}

// A load's address is the total.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void load_at_total(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = x[TX];
}

// An inner loop runs to the total.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void inner_loop_to_total(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    float s = 0;
    ROLLED for (int j = 0; j < TX; ++j) { s += x[j]; }
    y[i] = s;
  }
}

// Thread n never leaves a loop before the guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void extra_threads_hang(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  unsigned v = n - i;
  int c = 0;
  for (; !(v & 1); v >>= 1) {
    asm volatile("");
    ++c;
  }
  if (i < n) {
    z[i] = c;
  }
}

// Euclid by subtraction never ends for thread n.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void extra_threads_hang_in_gcd(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  int a = n - i, b = k;
  while (a != b) {
    a > b ? a -= b : b -= a;
  }
  if (i < n) {
    z[i] = a;
  }
}

// Threads with no item wait for ever.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void extra_threads_hang_before_stride_loop(float* y, float* x, int* z, int n,
                                                                 int k) {
  if (int(GX) >= n) {
    for (;;) {
      asm volatile("");
    }
  }
  LOOP(i) y[i] = 1;
}

// A store to local memory before the guard is out of bounds for added threads.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void extra_threads_overrun_local_array(float* y, float* x, int* z, int n,
                                                             int k) {
  int i = GX;
  int t[64];
  put(t + (i >> 4), i);
  if (i < n) {
    z[i] = t[i >> 4];
  }
}

// An index goes through local memory to a load before the guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void unguarded_load_by_way_of_local(float* y, float* x, int* z, int n,
                                                          int k) {
  int j;
  put(&j, GX);
  float v = fetch(x + j);
  if (int(GX) < n) {
    y[GX] = v;
  }
}

// A pointer is to local memory or to an aligned array.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void unguarded_store_to_local_or_aligned(float* y, float* x, int* z, int n,
                                                               int k) {
  int i = GX, spare;
  int* p = k ? aligned(z) + i : &spare;
  put(p, 1);
  if (i < n) {
    y[i] = 1;
  }
}

// A load comes before the guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void unguarded_load(float* y, float* x, int* z, int n, int k) {
  float v = fetch(x + GX);
  if (GX < n) {
    y[GX] = v;
  }
}

// Threads beyond the bound set a flag.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_else_stores(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    y[GX] = 1;
  } else {
    *z = 1;
  }
}

// Threads beyond the bound fail an assertion.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_asserts(float* y, float* x, int* z, int n, int k) {
  assert(GX < n);
  if (GX < n) {
    y[GX] = 1;
  }
}

// Threads beyond the bound trap.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_traps(float* y, float* x, int* z, int n, int k) {
  if (GX >= n) {
    __trap();
  }
  y[GX] = 1;
}

// An argument turns the guard off.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_or_argument(float* y, float* x, int* z, int n, int k) {
  if (GX < n || k) {
    y[GX] = 1;
  }
}

// The guard repeats.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_on_remainder(float* y, float* x, int* z, int n, int k) {
  if (GX % k < n) {
    y[GX] = 1;
  }
}

// The guard sees 16 bits.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_on_low_bits(float* y, float* x, int* z, int n, int k) {
  if ((unsigned short)GX < n) {
    y[GX] = 1;
  }
}

// The guard is on a hash.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_on_hash(float* y, float* x, int* z, int n, int k) {
  if (GX * 2654435761u < n) {
    y[GX] = 1;
  }
}

// The guard is a lower bound.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_from_below(float* y, float* x, int* z, int n, int k) {
  if (int(GX) >= n) {
    y[GX] = 1;
  }
}

// Only one index is left out.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_unequal(float* y, float* x, int* z, int n, int k) {
  if (GX != n) {
    y[GX] = 1;
  }
}

// The bound is in memory.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_loaded(float* y, float* x, int* z, int n, int k) {
  if (GX < *z) {
    y[GX] = 1;
  }
}

// Added threads count on the last item.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_clamps(float* y, float* x, int* z, int n, int k) {
  atomicAdd(z + min(int(GX), n - 1), 1);
}

// Only x has a guard.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_on_one_axis(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    y[GY * n + GX] = 1;
  }
}

// The guard compares two axes.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_on_difference(float* y, float* x, int* z, int n, int k) {
  if (GX < GY) {
    y[GY * n + GX] = 1;
  }
}

// The total is the pitch.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_with_total_as_pitch(float* y, float* x, int* z, int n, int k) {
  if (GX < n && GY < k) {
    y[GY * TX + GX] = 1;
  }
}

// An unsigned difference is almost always positive.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void guard_unsigned_difference(float* y, float* x, int* z, int n, int k) {
  if (unsigned(n) - GX > 0) {
    y[GX] = 1;
  }
}

// Each thread takes a ticket.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void ticket_before_guard(float* y, float* x, int* z, int n, int k) {
  int t = atomicAdd(z, 1);
  if (GX < n) {
    y[GX] = t;
  }
}

// A pointer is to local memory or to an array whose address has a tag.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void store_to_local_or_tagged_pointer(uintptr_t tagged, float* y, int n,
                                                            int k) {
  int i = GX, t[4];
  int* p = k ? (int*)(tagged ^ 1) : t;
  p += k ? i : 0;
  *p = 1;
  put(t + 1, 0);
  if (i < n) {
    y[i] = t[k & 3];
  }
}

// A loop with no effect ends only if the total divides k.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void second_stride_loop_hangs(float* y, float* x, int* z, int n, int k) {
  LOOP(i) y[i] = 1;
  ROLLED for (unsigned j = 0; j != k; j += TX) { asm volatile(""); }
}

// A load whose value is dropped has the total as its address.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void unused_load_at_total(float* y, float* x, int* z, int n, int k) {
  fetch(x + TX - 1);
  LOOP(i) y[i] = 1;
}

// Only threads beyond the bound load from a pointer that may be null.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void only_added_threads_load(float* y, float* x, int* z, int n, int k) {
  if (int(GX) < n) {
    y[GX] = 1;
  } else {
    fetch(x);
  }
}

// Each added thread reads a local array beyond its end.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void extra_threads_read_past_local_array(float* y, float* x, int* z, int n,
                                                               int k) {
  int t[64];
  put(t, 0);
  float v = fetch((float*)t + GX);
  if (int(GX) < n) {
    y[GX] = v;
  }
}

// With k = j, each added thread traps.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void trap_by_way_of_local(int* o, int n, int k, int j) {
  int s[4] = {};
  s[k] = int(GX);
  if (s[j] >= n) {
    __trap();
  }
  if (int(GX) < n) {
    o[int(GX)] = 1;
  }
}

// With k = j, each added thread hangs.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void hang_by_way_of_local(int* o, int n, int k, int j) {
  int s[4] = {};
  s[k] = int(GX);
  int x = s[j];
  while (x != n - 1) {
    x = hide(x < n ? x + 1 : x);
  }
  if (int(GX) < n) {
    o[int(GX)] = x;
  }
}

// With k = j and n = 64, each added thread writes beyond t.
// Proved: any_block
// Not proved: bounds_guard any_grid
extern "C" __global__ void overrun_by_way_of_local(int* o, int n, int k, int j) {
  int s[4] = {}, t[64] = {};
  s[k] = int(GX);
  t[s[j]] = 1;
  if (int(GX) < n) {
    o[int(GX)] = t[k];
  }
}
