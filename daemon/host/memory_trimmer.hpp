// Gives freed memory back to the system. By itself, glibc keeps whatever a large request has used.
#pragma once

#include <malloc.h>

#include "daemon/host/alarm.hpp"

namespace gridtune {

/// Trims the heap now. Any thread may call it.
inline void trim_memory() { ::malloc_trim(0); }

class MemoryTrimmer {
 public:
  explicit MemoryTrimmer(Host& host) : alarm_(host, trim_memory) {
    ::mallopt(M_TRIM_THRESHOLD, kept_bytes);
    ::mallopt(M_MMAP_THRESHOLD, kept_bytes);
  }

  /// However often it is called, the heap is walked only a few times a second.
  void trim_soon() { alarm_.expire_within(interval); }

 private:
  static constexpr std::chrono::milliseconds interval{250};
  /// By default, glibc raises its trim threshold to 64 MiB, and keeps that much for each thread.
  static constexpr int kept_bytes = 2 << 20;

  Alarm alarm_;
};

}  // namespace gridtune
