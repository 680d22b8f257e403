#include "daemon/worker/cuda/fixed_memory.hpp"

#include "client/cuda/driver.hpp"
#include "daemon/worker/cuda/errors.hpp"
#include "daemon/worker/cuda/memory_pool.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// The driver takes a wanted address only as a hint. It follows one for whole units of this.
constexpr std::uint64_t unit = 32 << 20;

/// Ranges this near are reserved as one, since the driver may keep room around each.
constexpr std::uint64_t widest_gap = 8 * unit;

bool try_to_reserve(const AddressRange& range) {
  CUdeviceptr got = 0;
  if (GRIDTUNE_DRIVER(cuMemAddressReserve, &got, range.bytes(), 0, range.begin, 0) !=
      CUDA_SUCCESS) {
    return false;
  }
  if (got != range.begin) {
    GRIDTUNE_DRIVER(cuMemAddressFree, got, range.bytes());
  }
  return got == range.begin;
}

}  // namespace

FixedMemory::FixedMemory(std::vector<AddressRange> pages) : unmapped_(std::move(pages)) {
  for (const AddressRange& each : unmapped_) {
    const AddressRange units = each.widened(unit);
    if (!unreserved_.empty() && units.begin <= unreserved_.back().end + widest_gap) {
      unreserved_.back().end = units.end;
    } else {
      unreserved_.push_back(units);
    }
  }
}

FixedMemory::~FixedMemory() {
  if (!mapped_.empty()) {
    cudaDeviceSynchronize();  // Unmapping does not wait for kernels.
  }
  for (const AddressRange& range : mapped_) {
    GRIDTUNE_DRIVER(cuMemUnmap, range.begin, range.bytes());
  }
  for (const AddressRange& range : reserved_) {
    GRIDTUNE_DRIVER(cuMemAddressFree, range.begin, range.bytes());
  }
}

void FixedMemory::reserve() {
  if (!unreserved_.empty() && !list_gpus().gpus.empty()) {
    std::erase_if(unreserved_, [this](const AddressRange& range) {
      const bool is_ours = try_to_reserve(range);
      reserved_.insert(reserved_.end(), is_ours ? 1 : 0, range);
      return is_ours;
    });
  }
}

void FixedMemory::map() {
  if (reserve(); !unreserved_.empty()) {
    throw RequestFailure(WorkerErrorKind::address_taken,
                         "the driver would not give the worker the program's address {:#x}",
                         unreserved_.front().begin);
  }
  for (; !unmapped_.empty(); unmapped_.pop_back()) {
    map_memory(unmapped_.back().begin, unmapped_.back().bytes());
    mapped_.push_back(unmapped_.back());
  }
}

}  // namespace gridtune::worker
