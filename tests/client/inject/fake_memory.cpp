#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "tests/client/inject/fake_cuda.hpp"
#include "tests/client/inject/fake_cupti.hpp"

namespace {

struct Allocation {
  CUdeviceptr start;
  std::size_t bytes;
  fake::Memory kind;
};

std::vector<Allocation> allocations;
int download_count = 0;

const Allocation* allocation_at(CUdeviceptr address) {
  const auto found = std::ranges::find_if(
      allocations, [address](const Allocation& each) { return address - each.start < each.bytes; });
  return found != allocations.end() ? &*found : nullptr;
}

}  // namespace

std::span<std::uint64_t> fake::allocate(std::size_t bytes, Memory kind) {
  void* const memory =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  allocations.push_back({reinterpret_cast<CUdeviceptr>(memory), bytes, kind});
  if (kind == Memory::ipc) {
    const cuIpcOpenMemHandle_v2_params parameters{.pdptr = &allocations.back().start};
    driver_call("cuIpcOpenMemHandle_v2", &parameters, [] { return CUDA_SUCCESS; });
  }
  return {static_cast<std::uint64_t*>(memory), bytes / sizeof(std::uint64_t)};
}

std::uint64_t fake::make_texture() {
  CUtexObject texture = 0;
  const cuTexObjectCreate_params parameters{.pTexObject = &texture};
  driver_call("cuTexObjectCreate", &parameters, [&texture] {
    texture = 1;
    return CUDA_SUCCESS;
  });
  return texture;
}

int fake::downloads() { return download_count; }

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  const Allocation* const found = allocation_at(address);
  for (unsigned i = 0; found != nullptr && i < count; ++i) {
    unsigned& value = *static_cast<unsigned*>(values[i]);
    if (names[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      value = found->kind == fake::Memory::host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    } else if (names[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
      value = found->kind == fake::Memory::managed ? 1 : 0;
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, std::size_t* bytes, CUdeviceptr address) {
  const Allocation* const found = allocation_at(address);
  if (found == nullptr) {
    return CUDA_ERROR_NOT_FOUND;
  }
  *start = found->start;
  *bytes = found->bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream /*stream*/) {
  ++download_count;
  std::memcpy(to, reinterpret_cast<const void*>(from), bytes);
  return CUDA_SUCCESS;
}
