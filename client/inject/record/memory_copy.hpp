// A copy of device memory. One on the device takes microseconds, and most are never needed.
#pragma once

#include <cuda.h>

#include <memory>
#include <string_view>

#include "client/formats/capture/capture.hpp"

namespace gridtune::inject {

/// Its context must be current for every call, and for its destruction unless it is abandoned.
class MemoryCopy {
 public:
  /// The copy is complete when this returns. It is on the device if that has ample room.
  explicit MemoryCopy(const AddressRange& range);
  MemoryCopy(const MemoryCopy&) = delete;
  MemoryCopy& operator=(const MemoryCopy&) = delete;
  /// This waits for the GPU, if the copy is there.
  ~MemoryCopy();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool is_on_device() const { return device_ != 0; }
  /// Downloads it if need be.
  std::string_view bytes();
  void free_host_memory() { host_.reset(); }
  /// Its context is ending, and takes the device's memory with it.
  void abandon() { device_ = 0; }

 private:
  void download(CUdeviceptr from);

  std::uint64_t size_;
  CUdeviceptr device_ = 0;
  std::unique_ptr<char[]> host_;
};

}  // namespace gridtune::inject
