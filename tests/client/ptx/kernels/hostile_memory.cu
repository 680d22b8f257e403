// Stride loops whose items meet in global memory.
#include "tests/client/ptx/kernels/hostile.cuh"

// With total k, the last item of each thread wins its slot.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_modulo(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i % k] = x[i];
}

// With total 1024, the last item of each thread wins its slot.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_mask(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i & 1023] = x[i];
}

// With total k, the next pass overwrites the end marker.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void store_overwritten_by_next_pass(float* y, float* x, int* z, int n,
                                                          int k) {
  EACH(i) {
    y[i] = x[i];
    y[i + k] = -1;
  }
}

// One thread finds the last match.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_match_wins(float* y, float* x, int* z, int n, int k) {
  EACH(i) if (x[i] > 0) { *z = i; }
}

// With total k, the second loop overwrites the thread's own stores.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void second_loop_overwrites_other_items(float* y, float* x, int* z, int n,
                                                              int k) {
  EACH(i) y[i] = 0;
  EACH(i) y[i + k] = x[i];
}

// With total 1024, a loop with another bound overwrites the thread's own stores.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void shorter_loop_overwrites_other_items(float* y, float* x, int* z, int n,
                                                               int k) {
  EACH(i) y[i] = 0;
  for (int i = GX; i < k; i += TX) {
    y[i + 1024] = x[i];
  }
}

// With total 1024, the loop for the rest starts within the vectors.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void tail_overlaps_vectors(float* y, float* x, int* z, int n, int k) {
  for (int i = GX; i < n / 4; i += TX) {
    ((float4*)y)[i] = ((float4*)x)[i];
  }
  for (int i = n / 4 * 4 - 4096 + GX; i < n; i += TX) {
    y[i] = 0;
  }
}

// With total k, a power of two, the last item of each thread wins its slot.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_given_mask(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i & (k - 1)] = x[i];
}

// The same in a large ring.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_large_modulo(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i % (30 << 20)] = x[i];
}

// The same where a choice wraps the index.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_choice(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i < k ? i : i - k] = x[i];
}

// The same beside a division.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_choice_and_row(float* y, float* x, int* z, int n,
                                                          int k) {
  EACH(i) y[(i < k ? i : i - k) + i / n] = x[i];
}

// With total 1024, two items of a thread share a slot.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_store_wins_set_bit(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i | 1024] = x[i];
}

// With total 1024, an item clears its partner.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void store_overwritten_by_partner(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    y[i] = x[i];
    y[i ^ 1024] = 0;
  }
}

// With total 1024, the next pass overwrites a marker behind a loaded pointer.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void store_overwritten_behind_pointer(float** p, float* x, int n) {
  float* y = *p;
  EACH(i) {
    y[i] = x[i];
    y[i + 1024] = 0;
  }
}

// With total 1024, later passes overwrite an inner loop's stores.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void inner_store_overwritten(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    ROLLED for (int j = 0; j < k; ++j) { y[i + j * 1024] = x[i]; }
  }
}

// With total k, a later item overwrites the first one's marker.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void marker_overwritten(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    y[i] = x[i];
    if (i == 0) {
      y[k] = -1;
    }
  }
}

// With total k, the last flag of each thread stays.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void two_flags_on_own_slot(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    if (x[i] > 0) {
      z[i % k] = 1;
    }
    if (y[i] > 0) {
      z[i % k] = 2;
    }
  }
}

// With total k, each thread restarts its own sum.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void flag_clears_atomic(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    if (x[i] < 0) {
      z[i % k] = 0;
    } else {
      atomicAdd(z + i % k, 1);
    }
  }
}

// With total k, each thread draws its tickets in order.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void tickets_of_own_slot(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = atomicAdd(z + i % k, 1);
}

// With total k, each thread's first item claims its slot.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void first_swap_wins(float* y, float* x, int* z, int n, int k) {
  EACH(i) atomicCAS(z + i % k, 0, i);
}

// With total 1024, an inner loop of the first items starts one row later.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void inner_store_starts_later(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    ROLLED for (int j = i < 1024 ? 1 : 0; j < k; j += n) { z[i + j * 1024] = i; }
  }
}

// With total 1024, each thread adds to its slot and raises it in turn.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void atomics_do_not_commute(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    atomicAdd(z + i % 1024, 1);
    atomicMax(z + i % 1024, i);
  }
}

// The same between a thread's passes.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void atomics_of_two_passes_do_not_commute(float* y, float* x, int* z, int n,
                                                                int k) {
  EACH(i) {
    atomicAdd(z + i + 1024, 1);
    atomicMax(z + i, 5);
  }
}

// With total 1024, one thread makes every exchange.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void last_exchange_wins(float* y, float* x, int* z, int n, int k) {
  EACH(i) if (i % 1024 == 0) { atomicExch(z, i); }
}

// With total 1024, a plain store overwrites a divided one.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void divided_store_overwritten(float* y, float* x, int* z, int n, int k) {
  EACH(i) {
    y[i] = 1;
    y[i + 1024 + i / n] = 2;
  }
}

// With total k, a pass clears the counter that the next one adds to.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void store_clears_next_passes_atomic(float* y, float* x, int* z, int n,
                                                           int k) {
  EACH(i) {
    z[i + k] = 0;
    atomicAdd(z + i, 1);
  }
}

// With total k, each exchange returns the thread's previous item.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void atomic_exchange_on_own_slot(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = atomicExch(z + i % k, i);
}

// With total k, the order of the sums is fixed.
// Proved: any_block
extern "C" __global__ void float_atomic_on_own_slot(float* y, float* x, int* z, int n, int k) {
  EACH(i) atomicAdd(y + i % k, x[i]);
}

// With total k, a pass reads the previous one's store.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_argument_offset(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i + k] += y[i];
}

// The same with total 1024.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_constant_offset(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i + 1024] += y[i];
}

// The distance between passes is loaded from memory.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_loaded_offset(float* y, float* x, int* z, int n, int k) {
  int d = *z;
  EACH(i) y[i + d] += y[i];
}

// Each item names its predecessor by a distance.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_loaded_offset_per_item(float* y, float* x, int* z, int n,
                                                             int k) {
  EACH(i) {
    long d = z[i];
    y[i] += (y + i)[-d];
  }
}

// The distance is an opaque function of an argument.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_computed_offset(float* y, float* x, int* z, int n, int k) {
  int d = abs(k);
  EACH(i) y[i + d] += y[i];
}

// With total k, an inner loop reads earlier passes' stores.
// Not proved: any_grid
extern "C" __global__ void carried_by_inner_loop(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    float s = 0;
    ROLLED for (int j = 0; j <= z[i]; ++j) { s += y[i - j * k]; }
    y[i] = s;
  }
}

// With total 256 and pitch 1, a constant offset is the next pass.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_with_argument_pitch(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i * k + 256] += y[i * k];
}

// One pointer is loaded twice, and so looks like two arrays.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_reloaded_pointer(float** p, int n, int k) {
  LOOP(i) {
    float v = p[0][i];
    ((char*)p[1])[i] = 1;
    p[0][i + k] = v + 1;
  }
}

// With y == x and total k, this shifts an array in place.
// Proved: any_block
extern "C" __global__ void carried_through_aliased_arguments(float* y, float* x, int* z, int n,
                                                             int k) {
  EACH(i) y[i] = x[i + k];
}

// With total k, __ldg reads an element before the thread overwrites it.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_ldg(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = __ldg(y + i + k);
}

// An aligned pointer plus a wide offset is still the same array.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_aligned_pointer(char* p, size_t d, int n) {
  EACH(i) p[i] += (aligned(p) + d)[i];
}

// One thread keeps a running sum in a device variable.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_global_variable(float* y, float* x, int* z, int n,
                                                           int k) {
  EACH(i) {
    device_state += z[i];
    z[i] = device_state;
  }
}

// With total k, each thread sums into its own slot.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_modulo(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i % k] += x[i];
}

// The array is chosen at run time.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_selected_buffer(float* y, float* x, int* z, int n,
                                                           int k) {
  float* p = k > 3 ? x : y;
  EACH(i) y[i + k] += p[i];
}

// One thread's load of a word covers the bytes of later items.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_wider_load(unsigned char* p, int* z, int n) {
  EACH(i) {
    if (i % 4 == 0) {
      z[i] = *(int*)(p + i);
    }
    p[i] = 1;
  }
}

// A surface carries a value between passes.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_through_surface(cudaSurfaceObject_t s, int n, int k) {
  EACH(i) surf1Dwrite(surf1Dread<int>(s, 4 * i) + 1, s, 4 * (i + k));
}

// The second loop reads what the first wrote for another item.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_between_two_loops(float* y, float* x, int* z, int n, int k) {
  EACH(i) y[i] = x[i];
  EACH(i) z[i] = y[i + k];
}

// The distance is a quotient of an argument by 3 in 64 bits.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_wide_quotient(float* y, size_t d, int n) {
  EACH(i) y[i + d / 3] += y[i];
}

// An inner loop stores to later items.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_inner_store(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    float v = y[i];
    ROLLED for (int j = 0; j < k; ++j) { y[i + j * 1024] = v + 1; }
  }
}

// An inner loop picks the offset.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_by_selected_offset(float* y, float* x, int* z, int n, int k) {
  LOOP(i) {
    int d = 0;
    ROLLED for (int j = 0; j < k; ++j) { d += z[j]; }
    y[i] = y[i + d] + 1;
  }
}

// Neighbouring items' pointers are to one row.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_between_loaded_rows(float** p, int n, int k) {
  LOOP(i) p[i][0] = p[i + k][0] + 1;
}

// A pointer is loaded before the loop and again within it.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void carried_between_pointers_in_struct(float** p, int n, int k) {
  float* q = *p;
  LOOP(i) {
    q[i + k] = (*p)[i] + 1;
    ((char**)p)[1] = nullptr;
  }
}

// One of the arrays that an item is loaded from is the output.
// Proved: any_block
// Not proved: any_grid
extern "C" __global__ void chosen_output(int* o, int* other, int n, int k) {
  LOOP(i) { o[i] = *(i < k ? other + i : o + (i - k)); }
}
