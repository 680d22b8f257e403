#include <gridtune/device.cuh>

#include "daemon/worker/cuda/buffer_kernels.hpp"
#include "daemon/worker/cuda/elements.cuh"

namespace gridtune::worker {
namespace {

__device__ void write_canaries(const DeviceBuffer& buffer) {
  for (const unsigned offset : grid_stride(buffer.front_bytes + buffer.tail_bytes)) {
    canary_at(buffer, offset) = canary_value(buffer, offset);
  }
}

__device__ std::uint64_t random_bits(const FillJob& job, std::uint64_t index) {
  const double value =
      job.low + ((job.high - job.low) * unit_interval(random_word(job.seed, job.buffer, index)));
  const std::uint32_t type = job.buffer.type;
  const std::uint64_t bits = to_bits(value, type);
  const auto is_within = [&job](double each) { return each >= job.low && each < job.high; };
  const double rounded = is_real(type) ? to_real(bits, type) : value;
  if (is_within(rounded)) {
    return bits;
  }
  // It was rounded out of the range. Its neighbour within keeps the mean where it belongs.
  const std::uint64_t neighbour = (rounded < job.low) != signbit(rounded) ? bits + 1 : bits - 1;
  return is_real(type) && is_within(to_real(neighbour, type)) ? neighbour : to_bits(job.low, type);
}

template <class Word>
__global__ void fill(FillJob job) {
  write_canaries(job.buffer);
  auto* const data = reinterpret_cast<Word*>(job.buffer.address);
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    data[i] = job.random ? random_bits(job, i)
                         : to_bits(job.low + (static_cast<double>(i) * job.high), job.buffer.type);
  }
}

/// `Word` is as wide as the buffer's address allows, whatever its elements are.
template <class Word>
__global__ void restore(RestoreJob job) {
  write_canaries(job.buffer);
  if (job.last_finding != 0 && reinterpret_cast<const Finding*>(job.last_finding)->bad == 0) {
    return;
  }
  const std::uint64_t bytes = job.buffer.count * job.buffer.element_bytes;
#pragma unroll 4
  for (const std::uint64_t i : grid_stride(bytes / sizeof(Word))) {
    reinterpret_cast<Word*>(job.buffer.address)[i] = element_of<Word>(job.contents, i);
  }
  for (const std::uint64_t left : grid_stride(bytes % sizeof(Word))) {
    const std::uint64_t i = bytes - 1 - left;
    reinterpret_cast<std::uint8_t*>(job.buffer.address)[i] =
        element_of<std::uint8_t>(job.contents, i);
  }
}

template <class Word>
__global__ void summarise(SummaryJob job) {
  const auto* const data = reinterpret_cast<const Word*>(job.buffer.address);
  const std::uint32_t type = job.buffer.type;
  OutputSummary own{};
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    const Word bits = data[i];
    const Word before = element_of<Word>(job.before, i);
    if (bits == before) {
      continue;
    }
    const double value = to_real(bits, type);
    own.changed += 1;
    own.finite_changed += isfinite(value) ? 1 : 0;
    own.nonzero += (is_real(type) ? isfinite(value) && value != 0 : bits != 0) ? 1 : 0;
    own.repeats += i > 0 && bits == data[i - 1] ? 1 : 0;
    own.checksum += scramble(scramble(i) + bits);
    own.span = i + 1;
  }
  OutputSummary& total = *reinterpret_cast<OutputSummary*>(job.summary);
  add_up(own.changed, total.changed);
  add_up(own.finite_changed, total.finite_changed);
  add_up(own.nonzero, total.nonzero);
  add_up(own.repeats, total.repeats);
  add_up(own.checksum, total.checksum);
  raise_to(own.span, total.span);
}

/// For an element whose bits differ from the expected ones.
template <class Word>
__device__ Agreement agreement_at(const CompareJob& job, std::uint64_t index, Word actual,
                                  Word expected) {
  const std::uint32_t type = job.buffer.type;
  const Word before = element_of<Word>(job.before, index);
  // Poison is a NaN, but it must not pass for one that was computed.
  if (job.exact || (job.before.address == 0 && (actual == before || expected == before))) {
    return Agreement::apart;
  }
  const Movement movement =
      job.movements != 0 ? reinterpret_cast<const Movement*>(job.movements)[index] : Movement{};
  return agreement(job.tolerance, to_real(actual, type), to_real(expected, type),
                   to_real(before, type), movement);
}

/// Describes the first bad element, since the next launch of the batch overwrites the buffer before
/// the host can look.
template <class Word>
__device__ void describe_mismatch(const CompareJob& job, volatile Finding& counts) {
  const volatile Deviations& found = counts.deviations;
  if (counts.bad == 0 &&
      is_systematic({found.differing, found.plausible, found.shrunk, found.grown})) {
    counts.bad = counts.excused;
    counts.inverted_first_bad = counts.inverted_first_excused;
  }
  if (counts.bad == 0) {
    return;
  }
  const std::uint64_t index = ~counts.inverted_first_bad;
  const Word actual = reinterpret_cast<const Word*>(job.buffer.address)[index];
  const Word expected = reinterpret_cast<const Word*>(job.expected)[index];
  const Word before = element_of<Word>(job.before, index);
  Finding& finding = *reinterpret_cast<Finding*>(job.finding);
  finding.before = to_real(before, job.buffer.type);
  finding.actual = to_value(actual, job.buffer);
  finding.expected = to_value(expected, job.buffer);
  if (actual == before || expected == before) {
    finding.mismatch = actual == before ? Mismatch::unwritten : Mismatch::stray_write;
  } else if (isfinite(finding.expected.real) && !isfinite(finding.actual.real)) {
    finding.mismatch = Mismatch::not_finite;
  } else {
    finding.mismatch = Mismatch::wrong_value;
  }
}

/// Counts elements, and keeps the first of them.
struct Tally {
  unsigned long long count = 0;
  unsigned long long first = 0;

  __device__ void add(std::uint64_t index) { first = count++ == 0 ? index : first; }
  __device__ void report(unsigned long long& total, unsigned long long& inverted_first) const {
    if (count > 0) {
      atomicAdd(&total, count);
      atomicMax(&inverted_first, ~first);
    }
  }
};

__device__ void check_canaries(const DeviceBuffer& buffer, Finding& finding) {
  const unsigned width = buffer.element_bytes;
  for (const unsigned element : grid_stride((buffer.front_bytes + buffer.tail_bytes) / width)) {
    bool damaged = false;
    for (unsigned offset = element * width; offset < (element + 1) * width; ++offset) {
      damaged = damaged || canary_at(buffer, offset) != canary_value(buffer, offset);
    }
    if (damaged) {
      atomicAdd(&finding.damaged_elements, 1U);
      atomicMax(&finding.inverted_first_damage, ~element);
    }
  }
}

/// True for one thread of the grid, which then sees what all the others wrote.
__device__ bool finishes_last(Finding& finding) {
  __threadfence();
  __syncthreads();
  return threadIdx.x == 0 && atomicAdd(&finding.finished_blocks, 1U) == gridDim.x - 1;
}

template <class Word>
__global__ void compare(CompareJob job) {
  Finding& finding = *reinterpret_cast<Finding*>(job.finding);
  check_canaries(job.buffer, finding);
  if (job.expected == 0) {
    return;
  }
  const auto* const actual = reinterpret_cast<const Word*>(job.buffer.address);
  const auto* const expected = reinterpret_cast<const Word*>(job.expected);

  // Nearly always all bits agree, and a loop with no branch in it finds that at memory speed.
  Word difference = 0;
#pragma unroll 4
  for (const std::uint64_t i : grid_stride(job.buffer.count)) {
    difference |= actual[i] ^ expected[i];
  }
  if (difference != 0) {
    Deviations own{};
    Tally bad;
    Tally excused;
    for (const std::uint64_t i : grid_stride(job.buffer.count)) {
      if (actual[i] == expected[i]) {
        continue;
      }
      ++own.differing;
      const Agreement found = agreement_at(job, i, actual[i], expected[i]);
      if (found == Agreement::apart) {
        bad.add(i);
      } else if (found != Agreement::close) {
        excused.add(i);
        own.plausible += found == Agreement::plausible ? 1 : 0;
        if (const double right = to_real(expected[i], job.buffer.type); right != 0) {
          ++(to_real(actual[i], job.buffer.type) / right < 1 ? own.shrunk : own.grown);
        }
      }
    }
    atomicAdd(&finding.deviations.differing, own.differing);
    atomicAdd(&finding.deviations.plausible, own.plausible);
    atomicAdd(&finding.deviations.shrunk, own.shrunk);
    atomicAdd(&finding.deviations.grown, own.grown);
    bad.report(finding.bad, finding.inverted_first_bad);
    excused.report(finding.excused, finding.inverted_first_excused);
  }
  if (finishes_last(finding)) {
    describe_mismatch<Word>(job, finding);
  }
}

__global__ void evict(EvictJob job) {
  auto* const data = reinterpret_cast<uint4*>(job.address);
  for (const std::uint64_t i : grid_stride(job.bytes / sizeof(uint4))) {
    data[i] = {};
  }
}

__global__ void pause(PauseJob job) {
  const long long start = clock64();
  while (clock64() - start < job.cycles) {
  }
}

/// Unlike clock64, this goes on while another context has the GPU.
__device__ long long global_nanoseconds() {
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void watch(WatchJob job) {
  const long long start = global_nanoseconds();
  long long gap = 0;
  for (long long last = start; gap < job.least_gap_ns && last - start < job.nanoseconds;) {
    gap = global_nanoseconds() - last;
    last += gap;
  }
  *reinterpret_cast<long long*>(job.gap) = gap < job.least_gap_ns ? 0 : gap;
}

}  // namespace

const void* kernel_for(const FillJob& job) {
  return for_width(job.buffer.element_bytes,
                   [](auto word) { return address_of<FillJob>(fill<decltype(word)>); });
}

const void* kernel_for(const RestoreJob& job) {
  const std::uint64_t alignment = job.buffer.address & (~job.buffer.address + 1);
  return for_width(alignment,
                   [](auto word) { return address_of<RestoreJob>(restore<decltype(word)>); });
}

const void* kernel_for(const SummaryJob& job) {
  return for_width(job.buffer.element_bytes,
                   [](auto word) { return address_of<SummaryJob>(summarise<decltype(word)>); });
}

const void* kernel_for(const CompareJob& job) {
  return for_width(job.buffer.element_bytes,
                   [](auto word) { return address_of<CompareJob>(compare<decltype(word)>); });
}

const void* kernel_for(const EvictJob& /*job*/) { return address_of(evict); }
const void* kernel_for(const PauseJob& /*job*/) { return address_of(pause); }
const void* kernel_for(const WatchJob& /*job*/) { return address_of(watch); }

}  // namespace gridtune::worker
