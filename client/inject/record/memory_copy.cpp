#include "client/inject/record/memory_copy.hpp"

#include "client/cuda/toolkit/shared_allocation.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/system/process/descriptor_store.hpp"

namespace gridtune::inject {
namespace {

constexpr std::uint64_t least_held_bytes = 1 << 20;

/// The legacy stream would wait, with no deadline, for what other threads have launched since.
template <class Copy>
void copy_apart(Copy copy) {
  CUstream stream = nullptr;
  require(GRIDTUNE_DRIVER(cuStreamCreate, &stream, unsigned{CU_STREAM_NON_BLOCKING}),
          "create a stream");
  CUresult result = copy(stream);
  if (result == CUDA_SUCCESS) {
    result = GRIDTUNE_DRIVER(cuStreamSynchronize, stream);
  }
  GRIDTUNE_DRIVER(cuStreamDestroy, stream);
  require(result, "read its memory");
}

std::optional<std::uint32_t> hold(const AddressRange& range, const std::string& store) try {
  const SharedAllocation copy{range.bytes()};
  copy_apart([&](CUstream stream) {
    return GRIDTUNE_DRIVER(cuMemcpyDtoDAsync, copy.address(), range.begin, range.bytes(), stream);
  });
  return DescriptorStore::put(store, copy.file());
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

/// Half of the GPU's memory is left to the program, and later to the replay.
bool MemoryCopy::is_worth_holding(std::uint64_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  return bytes >= least_held_bytes &&
         GRIDTUNE_DRIVER(cuMemGetInfo, &free, &total) == CUDA_SUCCESS && free > bytes + (total / 2);
}

MemoryCopy::MemoryCopy(const AddressRange& range, const std::string& store)
    : size_(range.bytes()), store_(store) {
  if (store.empty()) {
    host_ = std::make_unique_for_overwrite<char[]>(size_);
    copy_apart([&](CUstream stream) {
      return GRIDTUNE_DRIVER(cuMemcpyDtoHAsync, host_.get(), range.begin, size_, stream);
    });
    return;
  }
  held_as_ = hold(range, store);
  if (!held_as_) {
    throw NotHeld{};
  }
}

MemoryCopy::~MemoryCopy() {
  if (held_as_) {
    DescriptorStore::drop(store_, *held_as_);
  }
}

}  // namespace gridtune::inject
