#include "client/inject/record/memory_copy.hpp"

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {
namespace {

/// Half of the GPU's memory is always left to the program.
bool has_ample_room(std::uint64_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  return GRIDTUNE_DRIVER(cuMemGetInfo, &free, &total) == CUDA_SUCCESS && free > bytes + (total / 2);
}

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

}  // namespace

MemoryCopy::MemoryCopy(const AddressRange& range) : size_(range.bytes()) {
  if (!has_ample_room(size_) || GRIDTUNE_DRIVER(cuMemAlloc, &device_, size_) != CUDA_SUCCESS) {
    download(range.begin);
    return;
  }
  try {
    copy_apart([&](CUstream stream) {
      return GRIDTUNE_DRIVER(cuMemcpyDtoDAsync, device_, range.begin, size_, stream);
    });
  } catch (const Error&) {
    GRIDTUNE_DRIVER(cuMemFree, device_);
    throw;
  }
}

MemoryCopy::~MemoryCopy() {
  if (device_ != 0) {
    GRIDTUNE_DRIVER(cuMemFree, device_);
  }
}

std::string_view MemoryCopy::bytes() {
  if (!host_) {
    download(device_);
  }
  return {host_.get(), size_};
}

void MemoryCopy::download(CUdeviceptr from) {
  auto copy = std::make_unique_for_overwrite<char[]>(size_);
  copy_apart([&](CUstream stream) {
    return GRIDTUNE_DRIVER(cuMemcpyDtoHAsync, copy.get(), from, size_, stream);
  });
  host_ = std::move(copy);
}

}  // namespace gridtune::inject
