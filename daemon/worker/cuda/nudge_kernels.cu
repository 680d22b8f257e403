// The kernels with which `Sensitivity` nudges inputs, and records how far outputs move.
#include <gridtune/device.cuh>

#include "buffer_kernels.hpp"
#include "elements.cuh"

namespace gridtune::worker {
namespace {

/// Unsigned integers in the order of the finite doubles, all above zero.
__device__ unsigned long long in_order(double value) {
  const auto bits = static_cast<unsigned long long>(__double_as_longlong(value));
  return signbit(value) ? ~bits : bits | (1ULL << 63U);
}

template <class Word>
__global__ void find_range(RangeJob job) {
  ValueRange own{};
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    if (const double value = to_real(reinterpret_cast<const Word*>(job.values)[i], job.buffer.type);
        isfinite(value)) {
      own.inverted_least = max(own.inverted_least, ~in_order(value));
      own.greatest = max(own.greatest, in_order(value));
    }
  }
  ValueRange& range = *reinterpret_cast<ValueRange*>(job.range);
  raise_to(own.inverted_least, range.inverted_least);
  raise_to(own.greatest, range.greatest);
}

/// Subnormal values stay as they are: they may be integers in a struct of floats.
__device__ bool is_normal(double value, std::uint32_t type) {
  const double least = type == GRIDTUNE_F16 ? 0x1p-14 : type == GRIDTUNE_F64 ? 0x1p-1022 : 0x1p-126;
  return isfinite(value) && fabs(value) >= least;
}

template <class Word>
__global__ void nudge(NudgeJob job) {
  auto* const data = reinterpret_cast<Word*>(job.buffer.address);
  const std::uint32_t type = job.buffer.type;
  const ValueRange range = *reinterpret_cast<const ValueRange*>(job.range);
  const auto in_range = [&](Word bits) {
    const double value = to_real(bits, type);
    return isfinite(value) && in_order(value) >= ~range.inverted_least &&
           in_order(value) <= range.greatest;
  };
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    const Word bits = data[i];
    const double value = to_real(bits, type);
    // Inverted, so that these are not the words that the buffer was filled from.
    const std::uint64_t word = random_word(~job.seed, job.buffer, i);
    // Were all to move by one unit, the difference of two would stay as it is half of the time.
    if (!is_normal(value, type) || (job.relative == 0 && word % 3 == 0)) {
      continue;
    }
    const double step = value * job.relative * (1 + unit_interval(word)) / 2;
    const auto larger = static_cast<Word>(step == 0 ? bits + 1 : to_bits(value + step, type));
    const auto smaller = static_cast<Word>(step == 0 ? bits - 1 : to_bits(value - step, type));
    // A kernel may compute an index from a value, so values keep to their range if they can.
    data[i] = in_range(larger) && (word % 2 == 0 || !in_range(smaller)) ? larger : smaller;
  }
}

template <class Word>
__global__ void record_movement(MovementJob job) {
  const auto* const nudged = reinterpret_cast<const Word*>(job.buffer.address);
  const auto* const unnudged = reinterpret_cast<const Word*>(job.unnudged);
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    const double distance =
        fabs(to_real(nudged[i], job.buffer.type) - to_real(unnudged[i], job.buffer.type));
    if (isfinite(distance)) {
      Movement& movement = reinterpret_cast<Movement*>(job.movements)[i];
      Magnitude& farthest = job.coarse ? movement.coarse : movement.fine;
      farthest = max(farthest, to_magnitude(job.weight * distance));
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
