// The kernels with which `Sensitivity` nudges inputs, and records how far outputs move.
#include <gridtune/device.cuh>

#include "daemon/worker/cuda/buffer_kernels.hpp"
#include "daemon/worker/cuda/elements.cuh"

namespace gridtune::worker {
namespace {

template <class Word>
__global__ void find_range(RangeJob job) {
  ValueRange own{};
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    if (const double value = to_real(reinterpret_cast<const Word*>(job.values)[i], job.buffer.type);
        isfinite(value)) {
      own.inverted_least = max(own.inverted_least, ~in_order(value));
      own.greatest = max(own.greatest, in_order(value));
      own.whole_numbers += value != 0 && value == trunc(value) ? 1 : 0;
    }
  }
  ValueRange& range = *reinterpret_cast<ValueRange*>(job.range);
  raise_to(own.inverted_least, range.inverted_least);
  raise_to(own.greatest, range.greatest);
  add_up(own.whole_numbers, range.whole_numbers);
}

/// Subnormal values stay as they are: they may be integers in a struct of floats.
__device__ bool is_normal(double value, std::uint32_t type) {
  const double least = type == GRIDTUNE_F16 ? 0x1p-14 : type == GRIDTUNE_F64 ? 0x1p-1022 : 0x1p-126;
  return isfinite(value) && fabs(value) >= least;
}

/// A kernel may compute an index from a value, so values keep to their buffer's range.
__device__ bool in_range(const ValueRange& range, double value) {
  return in_order(value) >= ~range.inverted_least && in_order(value) <= range.greatest;
}

__device__ std::uint64_t nudged_integer(const NudgeJob& job, std::uint64_t bits, bool up) {
  const auto value =
      static_cast<double>(static_cast<std::int64_t>(to_value(bits, job.buffer).integer));
  if (!in_range(job.range, value - 1) || !in_range(job.range, value + 1)) {
    return bits;
  }
  return up ? bits + 1 : bits - 1;
}

__device__ std::uint64_t nudged_float(const NudgeJob& job, std::uint64_t bits, bool up,
                                      double random) {
  const std::uint32_t type = job.buffer.type;
  const double value = to_real(bits, type);
  const bool special = value == trunc(value) || in_order(value) == job.range.greatest ||
                       in_order(value) == ~job.range.inverted_least;
  if (!is_normal(value, type) || special != job.special) {
    return bits;
  }
  if (job.relative != 0) {
    const double step = (up ? value : -value) * job.relative * (1 + random) / 2;
    const double other =
        in_range(job.range, value - step) ? value - step : value - (up ? step : -step);
    return to_bits(in_range(job.range, value + step) ? value + step : other, type);
  }
  // Both ways must be taken, or the smooth part of the response would pass for noise.
  const double step = to_real(bits + 1, type) - value;
  const bool fits = in_range(job.range, value + step) && in_range(job.range, value - step);
  return fits || special ? to_bits(up ? value + step : value - step, type) : bits;
}

template <class Word>
__global__ void nudge(NudgeJob job) {
  auto* const data = reinterpret_cast<Word*>(job.buffer.address);
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    // Inverted, so that these are not the words that the buffer was filled from.
    const std::uint64_t word = random_word(~job.seed, job.buffer, i);
    // Each quarter of the buffer leans one way. That shows the size of the partial sums, where the
    // terms of one part cancel those of another.
    const std::uint64_t lean = random_word(job.seed << 32U, job.buffer, 4 * i / job.buffer.count);
    const bool up = (word % 8 < (lean % 2 == 0 ? 3 : 5)) != job.mirrored;
    data[i] = is_real(job.buffer.type) ? nudged_float(job, data[i], up, unit_interval(word))
                                       : nudged_integer(job, data[i], up);
  }
}

template <class Word>
__global__ void record_movement(MovementJob job) {
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    const auto value = [&](std::uint64_t address) {
      return to_real(reinterpret_cast<const Word*>(address)[i], job.buffer.type);
    };
    const double unnudged = value(job.unnudged);
    const double distance = fabs((value(job.buffer.address) - unnudged) +
                                 (job.mirrored != 0 ? value(job.mirrored) - unnudged : 0));
    // What cannot be measured is the greatest noise, and no sensitivity.
    if (isfinite(distance) || job.mirrored != 0) {
      auto& farthest = *reinterpret_cast<Magnitude*>(job.field + (i * sizeof(Movement)));
      const Magnitude now = to_magnitude(isfinite(distance) ? job.weight * distance : INFINITY);
      farthest = now > farthest ? now : farthest;
    }
  }
}

}  // namespace

const void* kernel_for(const RangeJob& job) {
  return for_width(job.buffer.element_bytes,
                   [](auto word) { return address_of<RangeJob>(find_range<decltype(word)>); });
}

const void* kernel_for(const NudgeJob& job) {
  return for_width(job.buffer.element_bytes,
                   [](auto word) { return address_of<NudgeJob>(nudge<decltype(word)>); });
}

const void* kernel_for(const MovementJob& job) {
  return for_width(job.buffer.element_bytes, [](auto word) {
    return address_of<MovementJob>(record_movement<decltype(word)>);
  });
}

}  // namespace gridtune::worker
