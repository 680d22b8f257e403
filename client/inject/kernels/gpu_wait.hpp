#pragma once

#include <cuda.h>

#include <chrono>
#include <future>

namespace gridtune::inject {

/// Waits for the current context, but not for ever: a kernel may be waiting for something that the
/// program would do next. Use it from one thread at a time.
class GpuWait {
 public:
  /// Throws `Error` past the deadline, and at once while an earlier wait has not ended.
  void operator()(std::chrono::seconds deadline, const char* what);

 private:
  std::future<CUresult> idle_;
};

}  // namespace gridtune::inject
