#include "client/cuda/toolkit/shared_allocation.hpp"

#include "client/cuda/driver_api.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

constexpr std::uint64_t mapped_unit = 2 << 20;
constexpr auto by_file = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

void require_sharing(CUresult result) {
  if (result != CUDA_SUCCESS) {
    throw Error("cannot share memory on the GPU: {}", driver_api::error_text(result));
  }
}

}  // namespace

SharedAllocation::SharedAllocation(Empty /*unused*/, std::uint64_t bytes)
    : bytes_((bytes + mapped_unit - 1) / mapped_unit * mapped_unit) {
  require_sharing(GRIDTUNE_DRIVER(cuCtxGetDevice, &device_.id));
}

SharedAllocation::SharedAllocation(std::uint64_t bytes) : SharedAllocation(Empty{}, bytes) {
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, by_file, device_};
  require_sharing(GRIDTUNE_DRIVER(cuMemCreate, &memory_, bytes_, &properties, 0));
  map();
}

SharedAllocation::SharedAllocation(const FileDescriptor& file, std::uint64_t bytes)
    : SharedAllocation(Empty{}, bytes) {
  require_sharing(GRIDTUNE_DRIVER(cuMemImportFromShareableHandle, &memory_,
                                  reinterpret_cast<void*>(std::intptr_t{file.get()}), by_file));
  map();
}

SharedAllocation::~SharedAllocation() {
  if (address_ != 0) {
    GRIDTUNE_DRIVER(cuMemUnmap, address_, bytes_);
    GRIDTUNE_DRIVER(cuMemAddressFree, address_, bytes_);
  }
  if (memory_ != 0) {
    GRIDTUNE_DRIVER(cuMemRelease, memory_);
  }
}

void SharedAllocation::map() {
  const CUmemAccessDesc access{device_, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  require_sharing(GRIDTUNE_DRIVER(cuMemAddressReserve, &address_, bytes_, 0, 0, 0));
  require_sharing(GRIDTUNE_DRIVER(cuMemMap, address_, bytes_, 0, memory_, 0));
  require_sharing(GRIDTUNE_DRIVER(cuMemSetAccess, address_, bytes_, &access, 1));
}

FileDescriptor SharedAllocation::file() const {
  int descriptor = -1;
  GRIDTUNE_DRIVER(cuMemExportToShareableHandle, &descriptor, memory_, by_file, 0);
  return FileDescriptor{descriptor};
}

}  // namespace gridtune
