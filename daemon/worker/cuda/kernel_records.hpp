// Matches CUPTI's kernel records to the launches that caused them. No CUDA is needed here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace gridtune::worker {

struct KernelRecord {
  std::uint32_t correlation = 0;  ///< grows with each launch, and wraps
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

/// All that CUPTI delivered for one batch, in any order.
struct Trace {
  std::vector<KernelRecord> records;
  std::uint64_t dropped = 0;
};

/// Consecutive kernels, counted from the batch's first, whose times add up to one sample.
struct SampleSpan {
  std::size_t candidate = 0;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The samples of each candidate, less those with an unknown or impossible time. Gives nothing
/// unless there is one record for each kernel: a gap would credit times to the wrong candidates.
std::optional<std::vector<std::vector<double>>> match_records(Trace trace, std::size_t kernels,
                                                              std::span<const SampleSpan> spans,
                                                              std::size_t candidates);

}  // namespace gridtune::worker
