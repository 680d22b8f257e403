// Device memory that another process can map. It lasts while any has it mapped or has its file.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// It lies on the current context's GPU. The constructors throw `Error`.
class SharedAllocation {
 public:
  explicit SharedAllocation(std::uint64_t bytes);
  SharedAllocation(const FileDescriptor& file, std::uint64_t bytes);
  SharedAllocation(const SharedAllocation&) = delete;
  SharedAllocation& operator=(const SharedAllocation&) = delete;
  /// This does not wait for the GPU.
  ~SharedAllocation();

  [[nodiscard]] CUdeviceptr address() const { return address_; }
  /// It is invalid if the driver gives none.
  [[nodiscard]] FileDescriptor file() const;

 private:
  struct Empty {};
  SharedAllocation(Empty, std::uint64_t bytes);
  void map();

  CUmemLocation device_{CU_MEM_LOCATION_TYPE_DEVICE};
  std::uint64_t bytes_;
  CUmemGenericAllocationHandle memory_ = 0;
  CUdeviceptr address_ = 0;
};

}  // namespace gridtune
