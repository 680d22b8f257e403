// Device-side index arithmetic that matches a contract with one item per thread.
//
//   if (const auto i = gridtune::global_index(); gridtune::in_bounds(i, n)) { ... }
//   for (const auto i : gridtune::grid_stride(n)) { ... }
//
// Each widens before it multiplies: `blockIdx.x * blockDim.x` alone wraps at 2^32.
#pragma once

namespace gridtune {

enum class Along : unsigned char { x, y, z };

namespace detail {

template <Along axis, class Vector>
__device__ __forceinline__ unsigned component(const Vector& v) {
  return axis == Along::x ? v.x : (axis == Along::y ? v.y : v.z);
}

}  // namespace detail

/// This thread's place in the whole grid.
template <class Index = size_t, Along axis = Along::x>
__device__ __forceinline__ Index global_index() {
  return (static_cast<Index>(detail::component<axis, uint3>(blockIdx)) *
          static_cast<Index>(detail::component<axis, dim3>(blockDim))) +
         static_cast<Index>(detail::component<axis, uint3>(threadIdx));
}

/// The number of threads in the whole grid.
template <class Index = size_t, Along axis = Along::x>
__device__ __forceinline__ Index grid_threads() {
  return static_cast<Index>(detail::component<axis, dim3>(gridDim)) *
         static_cast<Index>(detail::component<axis, dim3>(blockDim));
}

/// The guard of a kernel with an exact grid, whose last block reaches past the end.
template <class Index>
__device__ __forceinline__ bool in_bounds(Index index, Index extent) {
  return index < extent;
}

/// The indices `first`, `first + stride`, ... below `end`, for a range-based for loop.
template <class Index>
class StridedRange {
 public:
  struct Iterator {
    Index index;
    Index stride;

    __device__ Index operator*() const { return index; }
    __device__ void operator++() { index += stride; }
    __device__ bool operator!=(const Iterator& end) const { return index < end.index; }
  };

  __device__ StridedRange(Index first, Index end, Index stride)
      : first_(first), end_(end), stride_(stride) {}

  __device__ Iterator begin() const { return {first_, stride_}; }
  __device__ Iterator end() const { return {end_, stride_}; }

 private:
  Index first_;
  Index end_;
  Index stride_;
};

/// This thread's share of `extent` items, under a grid of any size. Indices have `extent`'s type.
template <Along axis = Along::x, class Index>
__device__ __forceinline__ StridedRange<Index> grid_stride(Index extent) {
  return {global_index<Index, axis>(), extent, grid_threads<Index, axis>()};
}

}  // namespace gridtune
