// Gives freed memory back to the system. By itself, glibc keeps whatever a large request has used.
#pragma once

#include "daemon/host/alarm.hpp"

namespace gridtune {

/// Trims the heap now. Any thread may call it.
void trim_memory();

class MemoryTrimmer {
 public:
  explicit MemoryTrimmer(Host& host);

  /// However often it is called, the heap is walked only a few times a second.
  void trim_soon();

 private:
  Alarm alarm_;
};

}  // namespace gridtune
