// Kernels that are written to break a rewrite. None has a race, so every order of its threads gives
// the same memory. cases.hpp has their launches, and says what their arguments hold.
#include <cstdio>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define KERNEL(name)                                                                         \
  extern "C" __global__ void name([[maybe_unused]] const u32* in, [[maybe_unused]] u32* out, \
                                  [[maybe_unused]] u32* zeros, [[maybe_unused]] u32 n,       \
                                  [[maybe_unused]] u32 m)

constexpr u32 all_lanes = 0xffffffff;

__device__ __forceinline__ u32 x_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ u32 block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ __forceinline__ u32 thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ u32 block_rank() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
__device__ __forceinline__ u32 rank() { return block_rank() * block_threads() + thread_rank(); }

// Coordinates. Most results are added to `out`, so that a thread that runs twice shows.

KERNEL(vector_add) {
  if (const int i = static_cast<int>(x_index()); i < static_cast<int>(n)) {
    out[i] = in[i] + in[i + 1024];
  }
}

KERNEL(saxpy) {
  float* const y = reinterpret_cast<float*>(zeros);
  if (const u32 i = x_index(); i < n) {
    y[i] = fmaf(static_cast<float>(m), static_cast<float>(in[i] & 255), y[i]) + 0.5F;
  }
}

KERNEL(coordinates) {
  out[rank()] += threadIdx.x + 37 * threadIdx.y + 211 * threadIdx.z + 1009 * blockIdx.x +
                 10007 * blockIdx.y + 100003 * blockIdx.z + (gridDim.x << 20) + (gridDim.y << 24) +
                 (gridDim.z << 28) + blockDim.x * blockDim.y * m + blockDim.z;
}

KERNEL(no_coordinates) { atomicAdd(zeros, m); }

KERNEL(only_x_of_many_axes) { atomicAdd(zeros + x_index(), m); }

KERNEL(literal_block_size) {
  if (const u32 i = blockIdx.x * 32 + threadIdx.x; i < n) {
    out[i] += in[i] * m;
  }
}

KERNEL(grid_stride) {
  for (u32 i = x_index(); i < 3 * n; i += gridDim.x * blockDim.x) {
    out[i] += in[i] ^ blockIdx.x;
  }
}

KERNEL(stencil) {
  const u32 x = x_index();
  const u32 y = blockIdx.y * blockDim.y + threadIdx.y;
  const u32 width = gridDim.x * blockDim.x - m;
  if (x > 0 && x + 1 < width && y > 0) {
    const u32 i = y * width + x;
    out[i] += in[i - 1] + 2 * in[i + 1] + 3 * in[i - width] + 5 * in[i + width];
  }
}

__device__ __noinline__ u32 rank_in_a_call() { return rank() + (gridDim.x << 16); }
KERNEL(coordinates_in_a_call) { out[rank()] += rank_in_a_call(); }

__device__ __noinline__ u32 add_and_mix(u32* to, u32 a) {
  *to += a;
  return a * a + 7;
}
KERNEL(plain_call) {
  const u32 i = rank();
  if (in[i] & 1) {
    zeros[i] = add_and_mix(out + i, in[i]);
  }
}

KERNEL(lane_number) {
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  out[rank()] += lane;
}

// Control flow.

KERNEL(branches) {
  const u32 i = rank();
  u32 value = m;
  if (in[i] & 1) {
    value = in[i + 1] & 2 ? in[i + 2] : n;
    zeros[i] += 1;
  } else if (in[i] & 4) {
    return;
  } else if (blockIdx.x & 1) {
    zeros[i] += 2;
    value = 9;
  }
  out[i] += value;
}

KERNEL(counter_after_a_divergent_loop) {
  const u32 i = rank();
  u32 k = 0;
  u32 sum = m;
#pragma unroll 1
  for (; in[i + k] & 3; ++k) {
    sum = sum * 3 + in[k];
  }
  out[i] += sum + in[k] + k;
}

KERNEL(break_continue_return) {
  const u32 i = rank();
  u32 sum = 0;
  for (u32 k = 0; k < m + 2; ++k) {
    const u32 value = in[i + k];
    if (value % 4 == 0) {
      continue;
    }
    if (value % 7 == 0) {
      break;
    }
    if (value % 11 == 0) {
      zeros[i] = k + 1;
      return;
    }
    sum += in[k] * k;
  }
  out[i] += sum;
}

KERNEL(nested_loops) {
  const u32 i = rank();
  u32 steps = 0;
#pragma unroll 1
  for (u32 a = 0; a < (in[i] & 3); ++a) {
#pragma unroll 1
    for (u32 b = 0; b < m; ++b) {
      steps += in[a + b];
      if ((in[i + b] & 7) == a) {
        goto done;
      }
    }
  }
  steps ^= 1;
done:
  out[i] += steps;
}

KERNEL(trip_count_of_the_block) {
  u32 sum = 0;
  for (u32 k = 0; k < blockIdx.x + 2 * blockIdx.y; ++k) {
    sum = sum * 5 + in[k + threadIdx.x];
  }
  out[rank()] += sum;
}

KERNEL(jump_into_a_loop) {
  const u32 i = rank();
  u32 left = in[i] & 3;
  if (in[i] & 8) {
    goto middle;
  }
  do {
    atomicAdd(out + i, left);
  middle:
    atomicAdd(zeros + i, in[left]);
  } while (left-- != 0);
}

KERNEL(many_cases) {
  const u32 i = rank();
  switch (in[i] & 7) {
    case 0:
      out[i] += 3;
      break;
    case 1:
      zeros[i] = m;
      [[fallthrough]];
    case 2:
      out[i] ^= in[i + 1];
      break;
    case 3:
      return;
    case 4:
      out[i] *= n;
      break;
    case 5:
      atomicAdd(zeros + 2000, i);
      break;
    default:
      out[i] -= in[i + 2];
  }
  zeros[i] += 1;
}

KERNEL(branch_table) {
  const u32 i = rank();
  u32 value = m;
  asm("{ table: .branchtargets zero, one, two; brx.idx %1, table;"
      "zero: add.u32 %0, %0, 5; one: mul.lo.u32 %0, %0, 3; two: }"
      : "+r"(value)
      : "r"(in[i] % 3));
  out[i] += value;
}

KERNEL(exit_in_a_branch) {
  const u32 i = rank();
  if (in[i] & 1) {
    asm volatile("exit;");
  }
  out[i] += m;
}

__device__ __noinline__ void exit_if_odd(u32 value) {
  if (value & 1) {
    asm volatile("exit;");
  }
}
KERNEL(exit_in_a_call) {
  exit_if_odd(in[rank()]);
  out[rank()] += m;
}

KERNEL(trap_beyond_the_grid) {
  if (blockIdx.x >= gridDim.x || blockIdx.y >= gridDim.y || rank() + 1000 == n) {
    __trap();
  }
  out[rank()] += n / (gridDim.x - blockIdx.x);
}

// A write under a predicate does not end the life of the register's earlier value.
KERNEL(predicated_write_after_a_branch) {
  const u32 i = rank();
  asm volatile(".reg .u32 kept; .reg .pred replaces; mov.u32 kept, 1;");
  if (in[i] & 1) {
    asm volatile("mov.u32 kept, 2;");
    atomicAdd(zeros, i);
  }
  u32 value;
  asm volatile("setp.eq.u32 replaces, %1, 0; @replaces mov.u32 kept, 3; mov.u32 %0, kept;"
               : "=r"(value)
               : "r"(in[i] & 6));
  out[i] += value;
}

KERNEL(carry_chain) {
  const u32 i = rank();
  u32 low;
  u32 high;
  asm("add.cc.u32 %0, %2, %3; addc.u32 %1, %4, 0;"
      : "=&r"(low), "=r"(high)
      : "r"(in[i]), "r"(in[i + 1]), "r"(m));
  out[i] += low;
  zeros[i] += high;
}

// Memory.

KERNEL(local_array) {
  const u32 i = rank();
  u32 counts[8];
  for (u32 k = 0; k < 8; ++k) {
    counts[k] = k;
  }
  counts[in[i] & 7] += i;
  counts[m & 7] += 100;
  out[i] += counts[in[i + 1] & 7] + counts[n & 7];
}

KERNEL(pointer_to_local_or_global) {
  const u32 i = rank();
  u32 own[4] = {i, m, n, 4};
  u32* const chosen = in[i] & 1 ? own + (in[i] >> 1 & 3) : zeros + i;
  *chosen += 5;
  out[i] += own[m & 3];
}

KERNEL(atomics) {
  const u32 i = rank();
  atomicAdd(zeros + (in[i] & 15), i);
  atomicAdd(zeros + 16, 1);
  atomicMax(zeros + 17, in[i]);
  atomicAdd(reinterpret_cast<u64*>(zeros + 18), in[i]);
}

KERNEL(tickets) { atomicAdd(out + atomicAdd(zeros, 1), 1); }

template <class From, class To>
__device__ __forceinline__ void convert(const u32* in, u32* out, u32 i) {
  reinterpret_cast<To*>(out)[i] += reinterpret_cast<const From*>(in)[i] / 3;
}
KERNEL(narrow_loads) {
  const u32 i = x_index();
  convert<signed char, int>(in, out, i);
  convert<u8, int>(in, out + 1024, i);
  convert<short, long long>(in, out + 2048, i);
  convert<u16, u32>(in, zeros, i);
}

KERNEL(narrow_stores) {
  if (const u32 i = x_index(); i < n) {
    convert<int, signed char>(in, out, i);
    convert<u8, u8>(in, out + 1024, i);
    convert<signed char, short>(in, out + 2048, i);
    reinterpret_cast<u8*>(zeros)[i] = m;
    reinterpret_cast<u16*>(zeros + 1024)[i] = 0xfedc;
  }
}

KERNEL(wide_accesses) {
  const u32 i = x_index();
  reinterpret_cast<long long*>(out)[i] += reinterpret_cast<const int*>(in)[i];
  reinterpret_cast<u64*>(zeros)[i] = reinterpret_cast<const u64*>(in)[i + m] >> 3;
}

KERNEL(vector_accesses) {
  const u32 i = x_index();
  const uint4 four = reinterpret_cast<const uint4*>(in)[i];
  const char2 two = reinterpret_cast<const char2*>(in)[i];
  reinterpret_cast<uint2*>(out)[i] = {four.x + four.w + two.x, four.y - four.z + two.y};
  reinterpret_cast<uchar4*>(zeros)[i] = make_uchar4(four.w, two.y, m, 7);
}

KERNEL(shifted_pointers) {
  if (const u32 i = x_index(); i < n) {
    (out + m)[i] += (in + 1)[i] + (in + 2)[i] + reinterpret_cast<const u8*>(in)[i + m];
    reinterpret_cast<u16*>(zeros)[i + 1] = i;
  }
}

// Each pointer is aligned at the thread that comes before the index wraps, if m is 3.
KERNEL(indices_that_wrap) {
  const u32 i = x_index();
  const u8 byte = i + m;
  const auto signed_byte = static_cast<signed char>(i + m);
  out[i] += (in + 1)[byte] + (in + 257)[signed_byte] + (in + 1)[(i + m) & 15];
  if (const u32 before = i - m; before < n) {
    zeros[before] += in[before];
  }
}

// The index passes 2^32 between neighbours, and the address must not.
KERNEL(index_that_wraps_at_32_bits) {
  const u32 index = x_index() - m;
  const u64 far = u64{index} * 4;
  const u64 base = reinterpret_cast<u64>(in + 64 + m) - (index > n + 4096 ? u64{4} << 32 : 0);
  out[x_index()] += *reinterpret_cast<const u32*>(base + far);
}

// Thread i reads in[i] if i < n. From there on, the index has wrapped and is 16 GiB below `in`.
KERNEL(index_just_below_2_to_the_32) {
  const u32* base = in + n - (u64{1} << 32);
  asm("" : "+l"(base));
  out[x_index()] += base[x_index() - n];
}

KERNEL(indices_that_saturate) {
  const u32 i = x_index();
  u32 above_zero;
  u32 below_the_top;
  asm("cvt.sat.u32.s32 %0, %1;" : "=r"(above_zero) : "r"(i - 4 * m));
  asm("add.sat.s32 %0, %1, %2;" : "=r"(below_the_top) : "r"(i), "r"(0x7ffffff0));
  out[i] += in[above_zero] + (below_the_top >> 4) + (below_the_top - i);
}

KERNEL(strided_and_reversed) {
  const u32 i = x_index();
  out[1023 - i] += in[u32{2 * i}] + in[i / 2] + in[u32{i * m}] + in[i ^ 1] + in[in[i] & 1023];
}

KERNEL(store_then_load) {
  const u32 i = x_index();
  out[i] = in[i] + 1;
  zeros[i] = out[i + m - 3];  // m is 3, which the compiler does not know
  out[i] += zeros[i + m - 3];
}

KERNEL(stores_with_holes) {
  const u32 i = x_index();
  if (in[i] & 7) {
    out[i] = in[i + 4];
  }
}

KERNEL(last_words_of_the_buffer) {
  if (const u32 i = x_index(); i < n) {
    out[4096 - n + i] += in[4096 - n + i];
  }
}

KERNEL(pointer_chase) {
  const u32* at = in + x_index();
#pragma unroll 1
  for (u32 k = 0; k < m; ++k) {
    at += *at & 4;
  }
  out[x_index()] += *at;
}

// Shared memory and barriers.

KERNEL(static_shared) {
  __shared__ u32 words[128];
  __shared__ u8 bytes[129];
  __shared__ u32 first;
  const u32 t = thread_rank();
  words[t] = in[rank()];
  bytes[t] = in[rank()] >> 8;
  if (t == 0) {
    first = block_rank();
  }
  __syncthreads();
  out[rank()] += words[block_threads() - 1 - t] + bytes[(t + 1) % block_threads()] + first;
}

extern __shared__ u32 dynamic_words[];
extern __shared__ u16 dynamic_halves[];
KERNEL(dynamic_shared) {
  __shared__ u32 fixed[128];
  const u32 t = thread_rank();
  dynamic_words[t] = in[rank()];
  fixed[t] = rank();
  __syncthreads();
  out[rank()] += dynamic_halves[2 * block_threads() - 1 - t] + fixed[t ^ 1];
}

// No size is a multiple of its alignment, or of the next array's.
KERNEL(shared_of_odd_sizes) {
  __shared__ u8 bytes[3];
  __shared__ u64 longs[3];
  __shared__ __align__(64) u16 halves[35];
  const u32 t = thread_rank();
  u8* const last_byte = reinterpret_cast<u8*>(dynamic_words + block_threads()) + 3;
  if (t < 3) {
    bytes[t] = in[rank()];
    longs[t] = u64{in[rank()]} * in[rank() + 1];
  }
  if (t == 0) {
    *last_byte = block_rank();
  }
  halves[34 - t] = rank();
  dynamic_words[t] = in[rank()];
  __syncthreads();
  const u32 other = block_threads() - 1 - t;
  const u32 misalignment = __cvta_generic_to_shared(halves + m) % 64;
  out[rank()] += bytes[other % 3] + (longs[other % 3] >> 20) + halves[34 - other] +
                 dynamic_halves[2 * other + 1] + *last_byte + misalignment;
}

// Each thread follows the pointer that another has left, and works out where it leads.
KERNEL(pointers_in_shared_memory) {
  __shared__ u32 words[32];
  __shared__ u32* pointers[32];
  const u32 t = thread_rank();
  words[t] = in[rank()];
  dynamic_words[t] = rank();
  pointers[t] = (in[rank()] & 1 ? words : dynamic_words) + t;
  __syncthreads();
  const u32 other = block_threads() - 1 - t;
  u32* const found = pointers[other];
  zeros[rank()] = found == words + other ? 100 : found - dynamic_words;
  atomicAdd(found, t);
  __syncthreads();
  out[rank()] += words[t] + 3 * dynamic_words[t];
}

KERNEL(size_of_dynamic_shared) {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  out[rank()] += bytes;
}

KERNEL(tree_reduction) {
  __shared__ u32 sums[128];
  const u32 t = thread_rank();
  sums[t] = in[rank()];
  for (u32 half = block_threads() / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) {
      sums[t] += sums[t + half];
    }
  }
  if (t == 0) {
    out[block_rank()] += sums[0];
  }
}

KERNEL(tiled_product) {
  __shared__ u32 left[4][4];
  __shared__ u32 right[4][5];
  const u32 row = blockIdx.y * 4 + threadIdx.y;
  const u32 column = blockIdx.x * 4 + threadIdx.x;
  u32 sum = 0;
  for (u32 tile = 0; tile < m; ++tile) {
    left[threadIdx.y][threadIdx.x] = row < n ? in[row * 16 + tile * 4 + threadIdx.x] : 0;
    right[threadIdx.y][threadIdx.x] = column < n ? in[(tile * 4 + threadIdx.y) * 32 + column] : 0;
    __syncthreads();
    for (u32 k = 0; k < 4; ++k) {
      sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    }
    __syncthreads();
  }
  if (row < n && column < n) {
    out[row * n + column] += sum;
  }
}

// One thread's word decides for the whole block, and is written again in each round.
KERNEL(shared_word_ends_the_loop) {
  __shared__ u32 left;
  if (thread_rank() == 0) {
    left = in[block_rank()] & 3;
  }
  __syncthreads();
  for (u32 round = 0; round < n && left != 0; ++round) {
    out[rank()] += left;
    __syncthreads();
    if (thread_rank() == 1) {
      --left;
    }
    __syncthreads();
  }
}

KERNEL(local_word_decides_who_returns) {
  __shared__ u32 words[128];
  u32 own[4] = {};
  own[in[rank()] & 3] = 1;
  words[thread_rank()] = rank();
  if (own[m] != 0) {
    return;
  }
  __syncthreads();
  out[rank()] += words[thread_rank() ^ 1];
}

KERNEL(shared_histogram) {
  __shared__ u32 bins[4];
  const u32 t = thread_rank();
  if (t < 4) {
    bins[t] = 0;
  }
  __syncthreads();
  atomicAdd(bins + (in[rank()] & 3), 1);
  __syncthreads();
  out[rank()] += bins[t & 3];
}

KERNEL(shared_without_a_barrier) {
  __shared__ u32 own[128][2];
  const u32 t = (thread_rank() + block_rank()) % block_threads();
  own[t][0] = in[rank()];
  own[t][1] = rank();
  out[rank()] += own[t][in[rank()] & 1];
}

KERNEL(generic_pointer_to_shared) {
  __shared__ u32 words[128];
  words[thread_rank()] = rank();
  __syncthreads();
  out[rank()] += *(in[rank()] & 1 ? words + (thread_rank() ^ 1) : in + rank());
}

KERNEL(barrier_for_global_memory) {
  zeros[rank()] = in[rank()];
  __syncthreads();
  out[rank()] += zeros[block_rank() * block_threads() + (thread_rank() + 5) % block_threads()];
}

KERNEL(threads_return_before_a_barrier) {
  __shared__ u32 words[128];
  const u32 t = thread_rank();
  const u32 staying = block_threads() - block_rank() % 5 - 1;
  if (t >= staying) {
    return;
  }
  words[t] = in[rank()];
  __syncthreads();
  out[rank()] += words[staying - 1 - t];
}

KERNEL(blocks_return_before_a_barrier) {
  __shared__ u32 words[128];
  if (block_rank() % 3 == 1) {
    return;
  }
  words[thread_rank()] = in[rank()];
  __syncthreads();
  out[rank()] += words[thread_rank() ^ 5];
}

KERNEL(threads_return_after_the_last_barrier) {
  __shared__ u32 words[128];
  words[thread_rank()] = in[rank()];
  __syncthreads();
  if (in[rank()] & 1) {
    return;
  }
  out[rank()] += words[thread_rank() ^ 5];
}

__device__ __forceinline__ void exchange(const u32* in, u32* out, u32 rounds) {
  __shared__ u32 words[128];
  u32 value = in[rank()];
#pragma unroll 1
  for (u32 k = 0; k < rounds; ++k) {
    words[thread_rank()] = value;
    __syncthreads();
    value += words[thread_rank() ^ (k + 1)];
    __syncthreads();
  }
  out[rank()] += value;
}
KERNEL(barriers_in_a_loop) { exchange(in, out, m); }
KERNEL(barrier_count_of_the_block) { exchange(in, out, block_rank() % 3); }
KERNEL(barrier_count_of_the_row) { exchange(in, out, blockIdx.y); }
KERNEL(barrier_count_of_four_blocks) { exchange(in, out, blockIdx.x / 4 + 1); }
KERNEL(barrier_count_from_memory) { exchange(in, out, in[block_rank()] & 3); }

// Blocks of one warp wait at different barriers, or at none.
KERNEL(guarded_barriers) {
  __shared__ u32 words[32];
  const u32 t = thread_rank();
  const u32 way = blockIdx.x % 3;
  words[t] = in[rank()];
  asm volatile(
      "{ .reg .pred first, second; setp.eq.u32 first, %0, 1; setp.eq.u32 second, %0, 2;"
      "@first bar.sync 1; @second barrier.sync 2; }" ::"r"(way)
      : "memory");
  out[rank()] += words[way != 0 ? block_threads() - 1 - t : t];
}

__device__ __noinline__ bool is_odd(u32 value) { return value & 1; }
KERNEL(call_decides_who_returns) {
  __shared__ u32 words[128];
  words[thread_rank()] = rank();
  if (is_odd(in[rank()])) {
    return;
  }
  __syncthreads();
  out[rank()] += words[thread_rank()] + words[thread_rank() ^ 1];
}

// All threads read one address, and yet only those that come late return.
KERNEL(flag_decides_who_returns) {
  __shared__ u32 word;
  volatile u32* const found = zeros + block_rank();
  if (*found != 0) {
    return;
  }
  if (thread_rank() == 0) {
    word = in[block_rank()];
    *found = 1;
  }
  __syncthreads();
  if (thread_rank() == 0) {
    out[block_rank()] += word;
  }
}

KERNEL(counting_barrier) { out[rank()] += __syncthreads_count(static_cast<int>(in[rank()] & 1)); }

__device__ __noinline__ u32 from_neighbour(u32 value) {
  __shared__ u32 words[128];
  words[value >> 16] = value;
  __syncthreads();
  return words[(value >> 16) ^ 1];
}
KERNEL(shared_in_a_call) { out[rank()] += from_neighbour(thread_rank() << 16 | rank()); }

// Warps.

KERNEL(warp_reduction) {
  u32 sum = in[rank()];
  for (u32 distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(all_lanes, sum, distance);
  }
  out[rank()] += sum;
}

KERNEL(shuffle_after_returns) {
  const bool stays = (in[rank()] & 3) != 0;
  const u32 staying = __ballot_sync(all_lanes, stays);
  if (!stays) {
    return;
  }
  out[rank()] += __shfl_sync(staying, rank(), __ffs(static_cast<int>(staying)) - 1);
}

KERNEL(full_mask_after_returns) {
  if (threadIdx.x % 32 > 20 + blockIdx.x % 8) {
    return;
  }
  out[rank()] += __shfl_sync(all_lanes, rank(), 3) + __any_sync(all_lanes, in[rank()] % 32 == 0);
}

KERNEL(votes_in_a_loop) {
  u32 left = in[rank()] % (block_rank() % 4 + 1);
  u32 rounds = 0;
  while (__any_sync(all_lanes, left > 0)) {
    left -= left > 0;
    rounds += __shfl_xor_sync(all_lanes, left, 1) + 1;
  }
  out[rank()] += rounds;
}

KERNEL(call_decides_who_shuffles) {
  if (is_odd(in[rank()] * (threadIdx.x % 32))) {
    return;
  }
  out[rank()] += __shfl_sync(all_lanes, rank(), 0);
}

KERNEL(warps_return_before_a_shuffle) {
  if ((threadIdx.x / 32 + threadIdx.y + blockIdx.x) % 3 == 0) {
    return;
  }
  out[rank()] += __shfl_up_sync(all_lanes, in[rank()], 1, 8);
}

KERNEL(shared_within_a_warp) {
  __shared__ u32 words[128];
  words[thread_rank()] = in[rank()];
  __syncwarp();
  out[rank()] += words[thread_rank() ^ 7];
}

// Half of the warp waits at the block's barrier while the other half is still at its own.
KERNEL(barriers_of_a_block_and_of_half_a_warp) {
  __shared__ u32 words[32];
  const u32 t = threadIdx.x;
  u32 value = in[rank()];
  for (u32 round = 0; round <= blockIdx.x % 3; ++round) {
    words[t] = value;
    if (t < 16) {
      __syncwarp(0xffff);
      value += __shfl_xor_sync(0xffff, words[15 - t], 1);
      __syncwarp(0xffff);
      words[t] = value;
    }
    __syncthreads();
    value ^= words[31 - t];
    __syncthreads();
  }
  out[rank()] += value;
}

// The program's variables and functions.

__constant__ u32 constant_table[16];
__device__ u32 device_table[16] = {1, 2, 3};

KERNEL(reads_constants) {
  out[rank()] += constant_table[in[rank()] & 15] + constant_table[3] + constant_table[m];
}

KERNEL(pointer_to_constant_or_global) {
  out[rank()] += *(in[rank()] & 1 ? constant_table + (rank() & 15) : in + rank());
}

KERNEL(updates_a_variable) {
  out[rank()] += device_table[rank() & 7];
  atomicAdd(device_table + 8 + (rank() & 3), rank());
  if (rank() == 0) {
    device_table[15] += m;
  }
}

__device__ __noinline__ u32 look_up(u32 i) { return constant_table[i & 15] ^ device_table[i & 7]; }
KERNEL(variables_in_a_call) { out[rank()] += look_up(in[rank()]); }

__device__ __noinline__ u32 sum_of_two(const u32* words) { return words[0] + words[1]; }
KERNEL(generic_pointers_in_a_call) {
  __shared__ u32 words[128];
  const u32 own[3] = {rank(), m, n};
  words[thread_rank()] = in[rank()];
  __syncthreads();
  out[rank()] += sum_of_two(constant_table + (rank() & 7)) + sum_of_two(device_table + m) +
                 sum_of_two(words + (thread_rank() & ~1)) + sum_of_two(own + (rank() & 1));
}

KERNEL(constants_of_neighbours) {
  if (const u32 i = x_index(); i < 16) {
    out[i] += constant_table[i] + reinterpret_cast<const u8*>(constant_table)[i] + device_table[i];
  }
}

KERNEL(initialised_array) {
  const u32 primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
  out[rank()] += primes[in[rank()] & 15];
}

__device__ u32 doubled(u32 a) { return 2 * a; }
__device__ u32 squared(u32 a) { return a * a; }
__device__ u32 (*functions[2])(u32) = {doubled, squared};
KERNEL(function_pointers) { out[rank()] += functions[rank() & 1](in[rank()]); }

KERNEL(prints) {
  if (rank() == n) {
    printf("thread %u of the kernel that prints\n", rank());
  }
  out[rank()] += m;
}

// Threads that wait for each other.

KERNEL(single_pass_scan) {
  if (thread_rank() == 0) {
    volatile u32* const totals = zeros + 1;
    const u32 turn = atomicAdd(zeros, 1);
    while (turn > 0 && totals[turn - 1] == 0) {
    }
    totals[turn] = (turn > 0 ? totals[turn - 1] : 0) + (in[turn] & 255) + 1;
  }
}

KERNEL(spin_lock) {
  if (thread_rank() == 0) {
    while (atomicCAS(zeros, 0, 1) != 0) {
    }
    __threadfence();
    *static_cast<volatile u32*>(out) += in[block_rank()];
    __threadfence();
    atomicExch(zeros, 0);
  }
}

__device__ __noinline__ u32 peek(u32* word) { return atomicAdd(word, 0); }
KERNEL(waits_in_a_call) {
  if (thread_rank() == 0) {
    const u32 turn = atomicAdd(zeros, 1);
    while (peek(zeros + 1) != turn) {
    }
    atomicAdd(zeros + 1, 1);
  }
}

KERNEL(waits_within_its_block) {
  if (thread_rank() == 1) {
    atomicExch(zeros + block_rank(), in[rank()] | 1);
  } else if (thread_rank() == 0) {
    while (atomicAdd(zeros + block_rank(), 0) == 0) {
    }
    out[block_rank()] += 1;
  }
}

KERNEL(last_block_sums) {
  const u32 blocks = gridDim.x * gridDim.y * gridDim.z;
  volatile u32* const parts = zeros + 1;
  if (thread_rank() == 0) {
    parts[block_rank()] = in[block_rank()];
    __threadfence();
    if (atomicInc(zeros, blocks) == blocks - 1) {
      __threadfence();
      for (u32 k = 0; k < blocks; ++k) {
        out[0] += parts[k];
      }
    }
  }
}

// Floats whose rounding is left to the assembler. Only a GPU runs these.

/// Between 1 and 2, with every bit of its fraction in use.
__device__ __forceinline__ float real(u32 word) { return __uint_as_float(word >> 9 | 0x3f800000); }

KERNEL(difference_of_products) {
  const u32 i = x_index();
  out[i] = __float_as_uint(real(in[i]) * real(in[i + 512]) - real(out[i]) * real(in[i + 1024]));
}

/// With `m` folded, the product has one use, and not two.
KERNEL(product_behind_an_argument) {
  const u32 i = x_index();
  const float product = real(in[i]) * real(in[i + 512]);
  if (m != 3) {
    zeros[i] = __float_as_uint(product);
  }
  out[i] = __float_as_uint(real(out[i]) - product);
}

KERNEL(product_behind_data) {
  const u32 i = x_index();
  const double x = real(in[i]);
  const double y = x * real(in[i + 512]) * real(in[i + 1024]);
  if (in[i] % 3 == 0) {
    out[i] = __double2loint(real(out[i]) - y * x);
  }
}

/// Woven threads share the product, and a folded `n` makes it a constant.
KERNEL(product_of_arguments) {
  if (const u32 i = x_index(); i < n) {
    out[i] = __float_as_uint(real(in[i]) - real(n * 0x9e3779b9) * real(m * 0x85ebca6b));
  }
}

KERNEL(product_of_the_last_pass) {
  const u32 i = x_index();
  float sum = 0;
  float product = 0;
#pragma unroll 1
  for (u32 pass = 0; pass < m; ++pass) {
    sum = product - sum;
    product = real(in[i + pass]) * real(out[i]);
  }
  out[i] = __float_as_uint(sum);
}

/// The division ends in a product, which PTX does not show.
KERNEL(sum_of_a_fast_division) {
  const u32 i = x_index();
  out[i] = __float_as_uint(__fdividef(real(in[i]), real(in[i + 512])) + real(out[i]));
}

/// Were `n` or the block's size a constant here, the assembler would approximate in another way.
KERNEL(approximations_of_sizes) {
  const u32 i = x_index();
  const auto size = static_cast<float>(n);
  const float scale = __sinf(size) * __expf(1 / static_cast<float>(blockDim.x)) *
                      rsqrtf(static_cast<float>(m + 4)) * __log2f(size);
  out[i] = __float_as_uint(__fdividef(real(in[i]) * scale, size));
}
