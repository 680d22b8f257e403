// Elements on the device. They move as unsigned words of their width, and become numbers only
// where a value matters.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

#include <gridtune/plugin_abi.h>

#include "daemon/worker/cuda/buffer_kernels.hpp"

namespace gridtune::worker {

__device__ inline bool is_real(std::uint32_t type) { return type >= GRIDTUNE_F16; }

__device__ inline __nv_fp8_interpretation_t fp8_format(std::uint32_t type) {
  return type == GRIDTUNE_F8_E4M3 ? __NV_E4M3 : __NV_E5M2;
}

/// Integers are 0 here: they are never compared by value.
__device__ inline double to_real(std::uint64_t bits, std::uint32_t type) {
  switch (type) {
    case GRIDTUNE_F16:
      return __half2float(__ushort_as_half(static_cast<unsigned short>(bits)));
    case GRIDTUNE_BF16:
      return __uint_as_float(static_cast<unsigned>(bits) << 16U);
    case GRIDTUNE_F32:
      return __uint_as_float(static_cast<unsigned>(bits));
    case GRIDTUNE_F64:
      return __longlong_as_double(static_cast<long long>(bits));
    case GRIDTUNE_F8_E4M3:
    case GRIDTUNE_F8_E5M2:
      return __half2float(
          __nv_cvt_fp8_to_halfraw(static_cast<__nv_fp8_storage_t>(bits), fp8_format(type)));
    default:
      return 0;
  }
}

__device__ inline std::uint64_t to_bits(double value, std::uint32_t type) {
  switch (type) {
    case GRIDTUNE_F16:
      return __half_as_ushort(__float2half(static_cast<float>(value)));
    case GRIDTUNE_BF16:
      return __bfloat16_as_ushort(__float2bfloat16(static_cast<float>(value)));
    case GRIDTUNE_F32:
      return __float_as_uint(static_cast<float>(value));
    case GRIDTUNE_F64:
      return __double_as_longlong(value);
    case GRIDTUNE_F8_E4M3:
    case GRIDTUNE_F8_E5M2:
      return __nv_cvt_double_to_fp8(value, __NV_NOSAT, fp8_format(type));
    default:
      return value < 0 ? __double2ll_rd(value) : __double2ull_rd(value);
  }
}

__device__ inline ElementValue to_value(std::uint64_t bits, const DeviceBuffer& buffer) {
  const bool is_signed =
      buffer.type == GRIDTUNE_I8 || buffer.type == GRIDTUNE_I16 || buffer.type == GRIDTUNE_I32;
  const unsigned spare = is_signed ? 64 - (8 * buffer.element_bytes) : 0;
  return {to_real(bits, buffer.type),
          static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << spare) >> spare)};
}

template <class Word>
__device__ Word element_of(const InitialContents& contents, std::uint64_t index) {
  return contents.address != 0 ? reinterpret_cast<const Word*>(contents.address)[index]
                               : static_cast<Word>(contents.poison * 0x0101010101010101ULL);
}

/// The finaliser of SplitMix64.
__device__ inline std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

__device__ inline std::uint64_t random_word(std::uint64_t seed, const DeviceBuffer& buffer,
                                            std::uint64_t index) {
  const std::uint64_t stream = scramble((seed << 8U) + buffer.id + 1);
  return scramble(stream + (index * 0x9e3779b97f4a7c15ULL));
}

/// A number in [0, 1), from the word's high bits.
__device__ inline double unit_interval(std::uint64_t word) {
  return static_cast<double>(word >> 11U) * 0x1p-53;
}

/// Adds a count of each thread of the warp to `total`.
__device__ inline void add_up(unsigned long long own, unsigned long long& total) {
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) {
    own += __shfl_down_sync(~0U, own, lanes);
  }
  if (threadIdx.x % warpSize == 0 && own != 0) {
    atomicAdd(&total, own);
  }
}

/// Raises `greatest` to the greatest value that a thread of the warp has.
__device__ inline void raise_to(unsigned long long own, unsigned long long& greatest) {
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) {
    own = max(own, __shfl_down_sync(~0U, own, lanes));
  }
  if (threadIdx.x % warpSize == 0) {
    atomicMax(&greatest, own);
  }
}

/// Byte `offset` of the front canary followed by the back one.
__device__ inline std::uint8_t& canary_at(const DeviceBuffer& buffer, unsigned offset) {
  const std::uint64_t skipped =
      offset < buffer.front_bytes ? 0 : buffer.count * buffer.element_bytes;
  return *reinterpret_cast<std::uint8_t*>(buffer.address - buffer.front_bytes + offset + skipped);
}

/// Differs between buffers, so that copying past the end shows. As floats of any width, these
/// bytes are finite and not tiny, so that `y[i] += x[i]` past the end shows too.
__device__ inline std::uint8_t canary_value(const DeviceBuffer& buffer, unsigned offset) {
  return 0x3c + (scramble((std::uint64_t{buffer.id} << 32U) + offset + 1) & 7U);
}

template <class Job>
const void* address_of(void (*kernel)(Job)) {
  return reinterpret_cast<const void*>(kernel);
}

/// `instance` maps a word of the given width to the kernel for that word.
template <class Instance>
const void* for_width(std::uint64_t bytes, Instance instance) {
  switch (bytes) {
    case 1:
      return instance(std::uint8_t{});
    case 2:
      return instance(std::uint16_t{});
    case 4:
      return instance(std::uint32_t{});
    default:
      return instance(std::uint64_t{});
  }
}

}  // namespace gridtune::worker
