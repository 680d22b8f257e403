// Device 0, and all that the worker keeps on it from one kernel to the next.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "client/model/model.hpp"
#include "daemon/worker/cuda/buffer_kernels.hpp"
#include "daemon/worker/cuda/memory_pool.hpp"
#include "daemon/worker/cuda/stream.hpp"

namespace gridtune::worker {

/// About twice what the host needs to enqueue an event and a launch.
inline constexpr std::chrono::microseconds usual_pause{20};

class Context {
 public:
  /// Starts CUDA, or throws `no_gpu`.
  Context();

  [[nodiscard]] const Device& device() const { return device_; }
  Stream& stream() { return stream_; }
  MemoryPool& pool() { return pool_; }

  /// One of the worker's own kernels, on a grid that suits the job's buffer.
  template <class Job>
  Step step(const Job& job) {
    return step(job, spread(job.buffer.count));
  }
  template <class Job>
  Step step(const Job& job, const Launch& launch) {
    return {function(kernel_for(job)), launch, {{reinterpret_cast<const char*>(&job), sizeof job}}};
  }
  /// Pushes everything else out of L2.
  Step eviction();
  /// Holds the stream while the host enqueues an event and a launch. On an idle stream, that time
  /// of the host's would count as the kernel's.
  Step pause(std::chrono::microseconds time = usual_pause);

 private:
  [[nodiscard]] Launch spread(std::uint64_t items) const;
  CUfunction function(const void* kernel);

  Device device_;
  Stream stream_;
  MemoryPool pool_;
  std::unordered_map<const void*, CUfunction> functions_;
};

}  // namespace gridtune::worker
