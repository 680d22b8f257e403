#include "daemon/worker/cuda/memory_pool.hpp"

#include <algorithm>

#include "daemon/worker/cuda/errors.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {

namespace {

CUmemAllocationProp on_the_device() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  return properties;
}

std::string allocating(std::uint64_t bytes) {
  return fmt::format("allocate {} MiB on the GPU", bytes >> 20U);
}

}  // namespace

void map_memory(std::uint64_t address, std::uint64_t bytes) {
  const CUmemAllocationProp properties = on_the_device();
  CUmemGenericAllocationHandle memory = 0;
  check(GRIDTUNE_DRIVER(cuMemCreate, &memory, bytes, &properties, 0), allocating(bytes));
  const CUresult mapped = GRIDTUNE_DRIVER(cuMemMap, address, bytes, 0, memory, 0);
  GRIDTUNE_DRIVER(cuMemRelease, memory);  // The mapping keeps it alive.
  check(mapped, allocating(bytes));
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  if (const CUresult result = GRIDTUNE_DRIVER(cuMemSetAccess, address, bytes, &access, 1);
      result != CUDA_SUCCESS) {
    GRIDTUNE_DRIVER(cuMemUnmap, address, bytes);
    check(result, allocating(bytes));
  }
}

Region::Region(std::uint64_t least_bytes) {
  const CUmemAllocationProp properties = on_the_device();
  check(GRIDTUNE_DRIVER(cuMemGetAllocationGranularity, &page_, &properties,
                        CU_MEM_ALLOC_GRANULARITY_MINIMUM),
        "use the GPU's virtual memory");
  bytes_ = (std::max<std::uint64_t>(least_bytes, 1) + page_ - 1) / page_ * page_;
  CUdeviceptr reserved = 0;
  check(GRIDTUNE_DRIVER(cuMemAddressReserve, &reserved, bytes_ + (2 * page_), 0, 0, 0),
        allocating(bytes_));
  reserved_ = reserved;
  try {
    map_memory(begin(), bytes_);
  } catch (const Error&) {
    GRIDTUNE_DRIVER(cuMemAddressFree, reserved_, bytes_ + (2 * page_));
    throw;
  }
}

Region::~Region() {
  cudaDeviceSynchronize();  // Unlike cudaFree, unmapping does not wait for kernels.
  GRIDTUNE_DRIVER(cuMemUnmap, begin(), bytes_);
  GRIDTUNE_DRIVER(cuMemAddressFree, reserved_, bytes_ + (2 * page_));
}

const Region& MemoryPool::reserve(Use use, std::uint32_t id, std::uint64_t bytes) {
  const std::pair key{use, id};
  if (const auto found = regions_.find(key);
      found != regions_.end() && found->second.bytes() < bytes) {
    regions_.erase(found);
    ++generation_;
  }
  if (!regions_.contains(key)) {
    require_room(bytes);
  }
  return regions_.try_emplace(key, bytes).first->second;
}

void MemoryPool::require_room(std::uint64_t bytes) const {
  for (const auto& [key, region] : regions_) {
    bytes += region.bytes();
  }
  if (limit_ && bytes > *limit_) {
    throw RequestFailure(WorkerErrorKind::out_of_memory,
                         "it needs more than the memory budget of {} MiB", *limit_ >> 20U);
  }
}

void MemoryPool::clear() {
  regions_.clear();
  ++generation_;
}

}  // namespace gridtune::worker
