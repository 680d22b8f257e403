// Kernels that only seem to allow any grid.
#include "tests/client/ptx/kernels/hostile.cuh"

// A running sum goes from pass to pass.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_sum(float* y, float* x, int* z, int n, int k) {
  float s = 0;
  EACH(i) y[i] = s += x[i];
}

// Each item stores the previous one's input.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_previous(float* y, float* x, int* z, int n, int k) {
  float p = 0;
  EACH(i) {
    y[i] = p;
    p = x[i];
  }
}

// Only the first pass doubles.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_flag(float* y, float* x, int* z, int n, int k) {
  bool first = true;
  EACH(i) {
    y[i] = first ? 2 * x[i] : x[i];
    first = false;
  }
}

// A generator is seeded for each thread.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_generator(float* y, float* x, int* z, int n, int k) {
  unsigned s = GX;
  EACH(i) z[i] = s = s * 1664525 + 1013904223;
}

// A local array counts across passes.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_in_local_array(float* y, float* x, int* z, int n, int k) {
  int t[8] = {};
  EACH(i) z[i] = t[z[i] & 7]++;
}

// A callee counts through a pointer to local memory.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_in_callee(float* y, float* x, int* z, int n, int k) {
  int c = 0;
  EACH(i) z[i] = bump(&c);
}

// Local memory holds the thread's first index.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void local_holds_first_index(float* y, float* x, int* z, int n, int k) {
  int t[2];
  put_two(t, GX);
  EACH(i) z[i] = t[k];
}

// Each item stores the number of its pass.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void pass_number_stored(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  EACH(i) z[i] = p++;
}

// Each item stores its thread.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void first_index_stored(float* y, float* x, int* z, int n, int k) {
  EACH(i) z[i] = GX;
}

// Only a thread's last item is marked.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_item_stored(float* y, float* x, int* z, int n, int k) {
  int l = -1;
  EACH(i) l = i;
  if (l >= 0) {
    z[l] = 1;
  }
}

// Only a thread's first item is marked.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void first_item_stored(float* y, float* x, int* z, int n, int k) {
  if (GX < n) {
    z[GX] = 1;
  }
  EACH(i) y[i] = 0;
}

// An atomic counts the threads that have work.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void busy_threads_counted(float* y, float* x, int* z, int n, int k) {
  if (int(GX) < n) {
    atomicAdd(z, 1);
  }
  EACH(i) y[i] = 0;
}

// A break skips the thread's later items.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void break_on_data(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    if (x[i] < 0) {
      break;
    }
    y[i] = 1;
  }
}

// A callee ends the thread in the loop.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void exit_in_callee_on_data(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    leave_if(x[i] < 0);
    y[i] = 1;
  }
}

// Odd threads skip all of their items.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void odd_threads_leave(float* y, float* x, int* z, int n, int k) {
  if (GX & 1) {
    return;
  }
  EACH(i) y[i] = 1;
}

// The first item's input decides for all.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void first_input_decides(float* y, float* x, int* z, int n, int k) {
  if (int(GX) >= n || x[GX] < 0) {
    return;
  }
  EACH(i) y[i] = 1;
}

// The passes are capped at 3.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void at_most_3_passes(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  for (int i = GX; i < n && p < 3; i += TX, ++p) {
    y[i] = 1;
  }
}

// The passes are capped at 30.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void at_most_30_passes(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  ROLLED for (int i = GX; i < n && p < 30; i += TX, ++p) { y[i] = 1; }
}

// The passes are capped at 1000.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void at_most_1000_passes(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  ROLLED for (int i = GX; i < n && p < 1000; i += TX, ++p) { y[i] = 1; }
}

// The cap on passes is the same constant as the loop's bound.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void pass_cap_equals_bound(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  ROLLED for (int i = int(GX) - k; i < 100; i += TX, ++p) {
    if (p < 100) {
      y[i + k] = 1;
    }
  }
}

// A 16-bit count of passes turns negative.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void short_pass_counter_turns_negative(float* y, float* x, int* z, int n,
                                                             int k) {
  short p = 0;
  LOOP(i) {
    if (p >= 0) {
      y[i] = 1;
    }
    p = short(p + 1);
  }
}

// A 16-bit count of passes comes back to zero.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void short_pass_counter_wraps(float* y, float* x, int* z, int n, int k) {
  unsigned short p = 0;
  LOOP(i) {
    y[i] = 1;
    if (++p == 0) {
      break;
    }
  }
}

// An 8-bit count of passes turns negative.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void byte_pass_counter_wraps(float* y, float* x, int* z, int n, int k) {
  signed char p = 0;
  LOOP(i) {
    if (p >= 0) {
      y[i] = 1;
    }
    p = (signed char)(p + 1);
  }
}

// A mask of the passes runs out.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void pass_selects_bit(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  LOOP(i) {
    unsigned b;
    asm("shl.b32 %0, 1, %1;" : "=r"(b) : "r"(p++));
    if (b) {
      y[i] = 1;
    }
  }
}

// Periods of 3, 5 and 7 first meet in pass 104.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void three_periods_meet(float* y, float* x, int* z, int n, int k) {
  unsigned p = 0;
  LOOP(i) {
    unsigned a, b, c;
    asm("rem.u32 %0, %3, 3; rem.u32 %1, %3, 5; rem.u32 %2, %3, 7;"
        : "=&r"(a), "=&r"(b), "=&r"(c)
        : "r"(p++));
    if (a != 2 || b != 4 || c != 6) {
      y[i] = 1;
    }
  }
}

// Every 64th pass is skipped.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void every_64th_pass_skipped(float* y, float* x, int* z, int n, int k) {
  int p = 0;
  LOOP(i) if ((p++ & 63) != 63) { y[i] = 1; }
}

// Half of the items are skipped.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void stride_twice_total(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n; i += 2 * TX) {
    y[i] = 1;
  }
}

// The step is one too long.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void stride_total_plus_one(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n; i += TX + 1) {
    y[i] = 1;
  }
}

// The step doubles.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void stride_doubles(float* y, float* x, int* z, int n, int k) {
  for (int i = GX, s = TX; i < n; i += s, s *= 2) {
    y[i] = 1;
  }
}

// The step is a multiple of the total.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void stride_times_argument(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n; i += TX * k) {
    y[i] = 1;
  }
}

// The step is the total along y.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void stride_of_other_axis(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n; i += TY) {
    y[i] = 1;
  }
}

// The step is cut to 16 bits.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void stride_cut_to_16_bits(float* y, float* x, int* z, int n, int k) {
  unsigned short s = TX;
  for (int i = GX; i < n; i += s) {
    y[i] = 1;
  }
}

// A pointer steps by one while the index steps by the total.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void pointer_steps_otherwise(float* y, float* x, int* z, int n, int k) {
  float* p = y + GX;
  EACH(i)* p++ = x[i];
}

// A wide value loses its high half after the first pass.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void wide_value_cut_after_first_pass(uint64_t* w, uint64_t seed, int n) {
  uint64_t s = seed + GX;
  LOOP(i) {
    w[i] = s;
    s = unsigned(s + TX);
  }
}

// The first offset is an int, which overflows only on a larger grid.
// Proved: any_block
extern "C" __global__ void row_offset_overflows_on_large_grid(float* y, float* x, int* z, int n,
                                                              int k) {
  int i = GX;
  if (i >= n) {
    return;
  }
  float* p = y + i * k;
  ROLLED for (; i < n; i += TX, p += (long)int(TX) * k) { *p = 1; }
}

// The pointer's step is an int, which overflows only on a larger grid.
// Proved: any_block
extern "C" __global__ void row_step_overflows_on_large_grid(float* y, float* x, int* z, int n,
                                                            int k) {
  int i = GX;
  float* p = y + (long)i * k;
  int step = int(TX) * k;
  ROLLED for (; i < n; i += TX, p += step) { *p = 1; }
}

// The start wraps on purpose in 32 bits, and the steps do not.
// Proved: any_block
extern "C" __global__ void hash_wraps_in_first_pass_only(long* w, int n, int k) {
  long h = int(GX * unsigned(k));
  LOOP(i) {
    w[i] = h;
    h += (long)int(TX) * k;
  }
}

// Threads below k wrap and leave, and lose their later items.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void unsigned_start_below_zero(float* y, float* x, int* z, int n, int k) {
  ROLLED for (unsigned i = GX - k; i < n; i += TX) { y[i] = 1; }
}

// Thread 0 wraps and loses its later items.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void unsigned_start_minus_one(float* y, float* x, int* z, int n, int k) {
  for (unsigned i = GX - 1; i < n; i += TX) {
    y[i] = 1;
  }
}

// Threads that start below k never enter.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void range_test_ends_loop(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i >= k && i < n; i += TX) {
    y[i] = 1;
  }
}

// The second copy stores another value.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_differ_in_value(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int i = GX; i < n; i += 2 * TX) {
    y[i] = 1;
    if (i + int(TX) < n) {
      y[i + int(TX)] = 2;
    }
  }
}

// The second copy has no guard.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_differ_in_guard(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int i = GX; i < n; i += 2 * TX) {
    y[i] = 1;
    y[i + int(TX)] = 1;
  }
}

// The second copy's guard is off by one.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_differ_in_bound(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int i = GX; i < n; i += 2 * TX) {
    y[i] = 1;
    if (i + int(TX) <= n) {
      y[i + int(TX)] = 1;
    }
  }
}

// The second copy tests its input the other way.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_differ_in_test(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  ROLLED for (int i = GX; i < n; i += 2 * t) {
    if (x[i] > 0) {
      y[i] = 1;
    }
    if (i + t < n && x[i + t] < 0) {
      y[i + t] = 1;
    }
  }
}

// The second copy loads after its store, not before.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_differ_in_load_order(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  ROLLED for (int i = GX; i < n; i += 2 * t) {
    float v = fetch(y + i);
    y[i] = 0;
    x[i] = v;
    int j = i + t;
    if (j < n) {
      y[j] = 0;
      v = fetch(y + j);
      x[j] = v;
    }
  }
}

// The copies store to arrays that may be one in another order.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_differ_in_store_order(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  ROLLED for (int i = GX; i < n; i += 2 * t) {
    y[i] = 0;
    x[i] = 1;
    int j = i + t;
    if (j < n) {
      x[j] = 1;
      y[j] = 0;
    }
  }
}

// The second copy uses the first one's ticket.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_share_a_ticket(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  ROLLED for (int i = GX; i < n; i += 2 * t) {
    int r = atomicAdd(z, 1);
    y[r] = i;
    int j = i + t;
    if (j < n) {
      atomicAdd(z, 1);
      y[r] = j;
    }
  }
}

// The second copy uses the first one's input.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_share_an_input(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  ROLLED for (int i = GX; i < n; i += 2 * t) {
    float v = x[i];
    y[i] = v;
    if (i + t < n) {
      y[i + t] = v;
    }
  }
}

// Two of three items are done.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copy_skipped(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  ROLLED for (int i = GX; i < n; i += 3 * t) {
    y[i] = 1;
    if (i + t < n) {
      y[i + t] = 1;
    }
  }
}

// Each item but the first is done twice.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void copies_overlap(float* y, float* x, int* z, int n, int k) {
  int t = TX;
  LOOP(i) {
    atomicAdd(z + i, 1);
    if (i + t < n) {
      atomicAdd(z + i + t, 1);
    }
  }
}

// The tail loop differs from the main one.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void tail_differs(float* y, float* x, int* z, int n, int k) {
  int i = GX, t = TX;
  for (; i + t < n; i += 2 * t) {
    y[i] = y[i + t] = 1;
  }
  for (; i < n; i += t) {
    y[i] = 2;
  }
}

// The next item is loaded with no guard.
// Proved: any_block
extern "C" __global__ void prefetch_beyond_bound(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    fetch(x + i + TX);
    y[i] = 1;
  }
}

// Two nested loops step along one axis.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void nested_loops_on_one_axis(float* y, float* x, int* z, int n, int k) {
  EACH(i) EACH(j) y[i * n + j] = 1;
}

// The inner loop goes on where it ended.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void inner_index_not_reset(float* y, float* x, int* z, int n, int k) {
  int i = GX;
  ROLLED for (int r = 0; r < k; ++r) {
    for (; i < n; i += TX) {
      y[r * n + i] = 1;
    }
    i -= n;
  }
}

// With total k, each step reads the thread's own items of the step before.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_between_time_steps(float* y, float* x, int* z, int n, int k) {
  ROLLED for (int t = 0; t < *z; ++t) LOOP(i) y[i + (t + 1) * long(n)] = y[i + k + t * long(n)];
}

// One thread turns counts into offsets with an atomic.
// Proved: any_block
extern "C" __global__ void running_offset_by_atomic(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = atomicAdd(z, int(x[i]));
}

// An argument decides whether the first pass is skipped.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void selected_start_differs(float* y, float* x, int* z, int n, int k) {
  int i = k ? GX + TX : GX;
  ROLLED for (; i < n; i += TX) { y[i] = 1; }
}

// A match skips the thread's next item.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void skips_after_match(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    y[i] = 1;
    if (x[i] > 0) {
      i += TX;
    }
  }
}

// An item is repeated with a count that goes on.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void retries_until_cleared(float* y, float* x, int* z, int n, int k) {
  int c = 0;
  ROLLED for (int i = GX; i < n;) {
    z[i] = ++c;
    if (c & 1) {
      i += TX;
    }
  }
}

// The entry test is signed and the loop's unsigned.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void unsigned_bound_signed_entry(float* y, float* x, int* z, int n, int k) {
  int i = int(GX) + k;
  if (i < n) {
    ROLLED do {
      y[i] = 1;
      i += TX;
    }
    while (unsigned(i) < unsigned(n))
      ;
  }
}

// A size_t index starts below zero for the first threads.
// Proved: any_block
extern "C" __global__ void wide_start_below_zero(float* y, size_t n, long k) {
  ROLLED for (size_t i = GX + k; i < n; i += TX) { y[i] = 1; }
}

// An unsigned index counts down through zero.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void unsigned_counts_down(float* y, float* x, int* z, int n, int k) {
  ROLLED for (unsigned i = n - 1 - GX; i < n; i -= TX) { y[i] = GX; }
}

// An array is filled, updated and read within each pass.
// Proved: any_grid
extern "C" __global__ void scratch_filled_in_each_pass(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    float best[4] = {0, 0, 0, 0};
    ROLLED for (int j = 0; j < k; ++j) {
      if (x[j] > best[z[i + j] & 3]) {
        best[z[i + j] & 3] = x[j];
      }
    }
    y[i] = best[i & 3];
  }
}

// Each pass writes and reads the same places of an array.
// Proved: any_grid
extern "C" __global__ void scratch_of_a_given_length(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    float path[64];
    ROLLED for (int j = 0; j < k; ++j) { path[j] = x[i + j]; }
    ROLLED for (int j = 1; j < k; ++j) { path[j] += path[j / 2]; }
    y[i] = path[z[i]];
  }
}

// With total k, only a thread's first pass fills the second half of the array.
// Not proved: any_grid
extern "C" __global__ void scratch_half_kept(float* y, float* x, int* z, int n, int k) {
  float a[8];
  LOOP(i) {
    ROLLED for (int j = 0; j < 4; ++j) { a[j] = x[j]; }
    if (i < k) {
      ROLLED for (int j = 4; j < 8; ++j) { a[j] = x[i + j]; }
    }
    y[i] = a[z[i] & 7];
  }
}

// With total k, each pass but the first reads what the one before it stored.
// Not proved: any_grid
extern "C" __global__ void scratch_read_before_written(float* y, float* x, int* z, int n, int k) {
  float a[8];
  LOOP(i) {
    if (i >= k) {
      y[i] = a[z[0] & 7];
    }
    ROLLED for (int j = 0; j < 8; ++j) { a[j] = x[i + j]; }
  }
}

// With total k, a pass reads ahead of its own stores, in the loop that makes them.
// Not proved: any_grid
extern "C" __global__ void scratch_read_ahead(float* y, float* x, int* z, int n, int k) {
  float a[8];
  LOOP(i) {
    ROLLED for (int j = 0; j < 7; ++j) {
      a[j] = x[i + j];
      if (i >= k && j < 6) {
        y[8 * i + j] = a[j + 1];
      }
    }
  }
}

// The thread's first index goes through the array.
// Not proved: any_grid
extern "C" __global__ void scratch_holds_the_thread(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    float a[8];
    ROLLED for (int j = 0; j < 8; ++j) { a[j] = GX; }
    y[i] = a[z[i] & 7];
  }
}

// A counter of passes goes through the array.
// Not proved: any_grid
extern "C" __global__ void scratch_counts_passes(float* y, float* x, int* z, int n, int k) {
  float a[8];
  int passes = 0;
  LOOP(i) {
    ++passes;
    ROLLED for (int j = 0; j < 8; ++j) { a[j] = passes; }
    y[i] = a[z[i] & 7];
  }
}

// A compare-and-swap loop begins with an atomic load.
// Proved: any_block bounds_guard
extern "C" __global__ void minimum_by_swapping(float* y, float* x, int* z, int n, int k) {
  if (GX >= n) {
    return;
  }
  const float v = x[GX];
  int seen = *static_cast<volatile int*>(z);
  while (v < __int_as_float(seen)) {
    const int old = seen;
    seen = atomicCAS(z, old, __float_as_int(v));
    if (seen == old) {
      break;
    }
  }
}

// With k = 0, a flag in a local array is set through a pointer from a local table, and stays set.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void local_flag_by_loaded_pointer(int* o, const int* __restrict__ in, int n,
                                                        int k) {
  int a[2] = {}, b[2] = {};
  int* p[4] = {a, b, a + 1, b + 1};
  LOOP(i) {
    o[i] = a[0];
    if (in[i]) {
      *p[k] = 1;
    }
  }
}

// With a null g and k = 0, the same flag is set through a pointer that may be local or global.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void local_flag_by_selected_pointer(int* o, const int* __restrict__ in,
                                                          int* g, int n, int k) {
  int a[4] = {};
  int* p = g ? g : a + k;
  LOOP(i) {
    o[i] = a[0];
    if (in[i]) {
      *p = 1;
    }
  }
}

// With k = j = 0 and m = 1, each item gets the last positive one of its thread.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void scratch_steered_by_scratch(int* o, const int* __restrict__ in, int n,
                                                      int k, int j, int m) {
  int s[8];
  LOOP(i) {
    s[k] = in[i];
    if (s[j] > 0) {
      s[m] = i;
    }
    o[i] = s[1];
  }
}

// With k = j = 0, the input decides whether s[1] is written or kept from an earlier pass.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void scratch_placed_by_scratch(int* o, const int* __restrict__ in, int n,
                                                     int k, int j) {
  int s[8];
  LOOP(i) {
    s[k] = in[i];
    s[s[j]] = i;
    o[i] = s[1];
  }
}

// With total w, k = 0 and m = 3, it sums columns. The compiler moves the load of s[3] up.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void scratch_load_hoisted(int* o, const int* __restrict__ in, int n, int w,
                                                int k, int m) {
  int s[8];
  LOOP(i) {
    int x = in[i];
    s[k] = x;
    x += i >= w ? s[3] : 0;
    s[m] = x;
    o[i] = x;
  }
}

// Passes 26 to 33 are skipped.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void constant_over_pass(int* o, int n) {
  int k = 1;
  LOOP(i) {
    if (100 / k != 3) {
      o[i] = 1;
    }
    k++;
  }
}

// Only the last item of each thread is stored.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void reset_hides_event(int* o, int n) {
  LOOP(i) {
    int j = choose((n - 1 - i) / int(TX), i, 0);
    if (hide(j) != i) {
      o[i] = 1;
    }
  }
}

// The count of passes has 2^32 in its dividend.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void wide_count(int* o, long n) {
  long g = int(GX), t = int(TX);
  if (g >= n) {
    return;
  }
  long c = (n + (1L << 32) - 1 - g) / t + 1;
  ROLLED for (long k = 0, i = g; k < c; k++, i += t) { o[i] = 1; }
}

// The passes after the first 1,000 are skipped.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void quotient_of_pass(int* o, int n) {
  int k = 1;
  LOOP(i) {
    if (hide(1000 / k) > 0) {
      o[i] = 1;
    }
    k++;
  }
}

// The passes after the first 19 are skipped, though no constant is above 2.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void constants_add_up(int* o, int n) {
  int k = 0;
  LOOP(i) {
    int c = k;
    for (int r = 0; r < 9; r++) {
      c = hide(max(hide(c - 2), 0));
    }
    if (c == 0) {
      o[i] = 1;
    }
    k++;
  }
}
