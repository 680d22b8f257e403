#include "daemon/host/memory_trimmer.hpp"

#include <malloc.h>

namespace gridtune {
namespace {

constexpr std::chrono::milliseconds trimming_interval{250};
/// By default, glibc raises its trim threshold to 64 MiB, and keeps that much for each thread.
constexpr int kept_bytes = 2 << 20;

}  // namespace

void trim_memory() { ::malloc_trim(0); }

MemoryTrimmer::MemoryTrimmer(Host& host) : alarm_(host, trim_memory) {
  ::mallopt(M_TRIM_THRESHOLD, kept_bytes);
  ::mallopt(M_MMAP_THRESHOLD, kept_bytes);
}

void MemoryTrimmer::trim_soon() { alarm_.expire_within(trimming_interval); }

}  // namespace gridtune
