// The one stream that all of the worker's device work goes through, in order.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gridtune/geometry.hpp>

#include "daemon/worker/cuda/errors.hpp"

namespace gridtune::worker {

/// One kernel launch with a copy of its arguments, for a stream or a graph.
struct Step {
  CUfunction function = nullptr;
  Launch launch;
  std::vector<std::string> arguments;  ///< bytes; most are short enough to need no allocation
  /// If not empty, every other repeat in a graph has these instead, beginning with the first.
  std::vector<std::string> alternate_arguments;

  bool operator==(const Step&) const = default;
};

/// Two events around some work. It is valid until its stream's `recycle_events`.
struct Interval {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;

  /// Only once the stream has been synchronised.
  [[nodiscard]] double nanoseconds() const;
};

class Stream {
 public:
  Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  /// How many kernels `launch` has enqueued, which is how many records CUPTI owes.
  [[nodiscard]] std::size_t kernels() const { return kernels_; }

  void launch(const Step& step);
  void launch(std::span<const Step> steps);
  void zero(std::uint64_t address, std::uint64_t bytes) const;
  void copy(std::uint64_t to, std::uint64_t from, std::uint64_t bytes) const;
  /// `from` may be freed once this returns.
  void upload(std::uint64_t to, const void* from, std::uint64_t bytes) const;
  /// Waits for all work.
  void download(void* to, std::uint64_t from, std::uint64_t bytes) const;
  void synchronise() const;

  /// Puts events around what `enqueue` adds to the stream.
  template <class Enqueue>
  Interval time(Enqueue&& enqueue) {
    cudaEvent_t start = record_event();
    enqueue();
    return {start, record_event()};
  }
  void recycle_events() { used_events_ = 0; }

 private:
  cudaEvent_t record_event();

  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  std::vector<Owned<cudaEvent_t, cudaEventDestroy>> events_;
  std::size_t used_events_ = 0;
  std::size_t kernels_ = 0;
};

/// `steps`, `repeats` times over, as one chain of kernel nodes that is uploaded and ready to run.
class Graph {
 public:
  Graph(const Stream& stream, std::span<const Step> steps, std::uint32_t repeats);

  void launch(const Stream& stream) const;

 private:
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace gridtune::worker
