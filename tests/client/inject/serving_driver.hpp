// What a test's program can set in the fake driver that prints its launches. Every kernel takes a
// pointer and two ints.
#pragma once

#include <atomic>
#include <functional>

struct ServingDriver {
  bool prints = true;
  bool is_capturing = false;      ///< on every stream but the legacy one
  unsigned slow_block = 0;        ///< a launch with this block takes twice as long
  unsigned refused_block = 0;     ///< and one with this is out of resources
  int events = 0;                 ///< that have been made and not destroyed
  std::atomic<bool> is_spinning;  ///< a kernel is, so a wait for the GPU does not end
  /// Runs once, within the next call that asks for a function's parameters.
  std::function<void()> meanwhile;
};

/// The driver exports this.
extern "C" ServingDriver serving_driver;
