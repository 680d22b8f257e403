#include "daemon/worker/cuda/kernel_records.hpp"

#include <algorithm>

namespace gridtune::worker {
namespace {

std::optional<double> total_time(std::span<const KernelRecord> records) {
  std::uint64_t total = 0;
  for (const KernelRecord& record : records) {
    if (record.start_ns == 0 || record.end_ns <= record.start_ns) {
      return std::nullopt;
    }
    total += record.end_ns - record.start_ns;
  }
  return total > 0 ? std::optional{static_cast<double>(total)} : std::nullopt;
}

void sort_by_launch(std::vector<KernelRecord>& records) {
  const std::uint32_t origin = records.empty() ? 0 : records.front().correlation;
  std::ranges::sort(records, {}, [origin](const KernelRecord& record) {
    return static_cast<std::int32_t>(record.correlation - origin);
  });
}

}  // namespace

std::optional<std::vector<std::vector<double>>> match_records(Trace trace, std::size_t kernels,
                                                              std::span<const SampleSpan> spans,
                                                              std::size_t candidates) {
  std::vector<KernelRecord>& records = trace.records;
  sort_by_launch(records);
  if (trace.dropped > 0 || records.size() != kernels ||
      std::ranges::adjacent_find(records, {}, &KernelRecord::correlation) != records.end()) {
    return std::nullopt;
  }
  std::vector<std::vector<double>> samples(candidates);
  for (const SampleSpan& span : spans) {
    if (const auto time = total_time(std::span{records}.subspan(span.first, span.count))) {
      samples.at(span.candidate).push_back(*time);
    }
  }
  return samples;
}

}  // namespace gridtune::worker
