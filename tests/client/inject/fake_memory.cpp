#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "tests/client/inject/fake_cuda.hpp"
#include "tests/client/inject/fake_cupti.hpp"

extern "C" CUresult fake_card_attribute(int* value, CUdevice_attribute which, CUdevice device);

namespace {

struct Allocation {
  CUdeviceptr start;
  std::size_t bytes;
  fake::Memory kind;
};

/// Its descriptor is the writing end of a pipe, so the reading end shows when the last is closed.
struct Shareable {
  std::size_t bytes;
  int reading_end = -1;
};

std::vector<Allocation> allocations;
std::vector<Shareable> shareables;  // by handle, less one
int download_count = 0;
bool fails_copies = false;
bool is_disk_full = false;

/// The memory is free again when the call has returned.
CUresult try_allocating(const char* call, const void* parameters, std::size_t bytes) {
  return fake::driver_call(call, parameters, [bytes] {
    return bytes + fake::shared_bytes() <= fake::gpu_bytes ? CUDA_SUCCESS
                                                           : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

/// Every array has texels of four floats.
std::size_t bytes_of(const CUDA_ARRAY3D_DESCRIPTOR& array) {
  return 4 * sizeof(float) * array.Width * array.Height * array.Depth;
}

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
void fake::fail_copies_on_gpu() { fails_copies = true; }
void fake::set_disk_full(bool is_full) { is_disk_full = is_full; }

std::size_t fake::shared_bytes() {
  std::size_t sum = 0;
  for (const Shareable& each : shareables) {
    pollfd closed{each.reading_end};
    sum += each.reading_end >= 0 && ::poll(&closed, 1, 0) == 0 ? each.bytes : 0;
  }
  return sum;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are
// reserved.
int statvfs(const char* path, struct statvfs* facts) noexcept {
  const int result =
      reinterpret_cast<decltype(statvfs)*>(::dlsym(RTLD_NEXT, "statvfs"))(path, facts);
  facts->f_bavail = is_disk_full ? 0 : facts->f_bavail;
  return result;
}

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

// NOLINTBEGIN(readability-named-parameter): the driver's own
CUresult cuArrayCreate(CUarray* made, const CUDA_ARRAY_DESCRIPTOR* array) {
  const cuArrayCreate_v2_params parameters{made, array};
  return try_allocating("cuArrayCreate_v2", &parameters,
                        bytes_of({array->Width, array->Height, 1, array->Format}));
}

CUresult cuArray3DCreate(CUarray* made, const CUDA_ARRAY3D_DESCRIPTOR* array) {
  const cuArray3DCreate_v2_params parameters{made, array};
  return try_allocating("cuArray3DCreate_v2", &parameters, bytes_of(*array));
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* made, const CUDA_ARRAY3D_DESCRIPTOR* array,
                                unsigned levels) {
  const cuMipmappedArrayCreate_params parameters{made, array, levels};
  return try_allocating("cuMipmappedArrayCreate", &parameters, bytes_of(*array));
}

CUresult cuGraphAddMemAllocNode(CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t,
                                CUDA_MEM_ALLOC_NODE_PARAMS* node) {
  const cuGraphAddMemAllocNode_params parameters{.nodeParams = node};
  return try_allocating("cuGraphAddMemAllocNode", &parameters, node->bytesize);
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = fake::gpu_bytes;
  *free = *total - fake::shared_bytes();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  *value = 1;
  return which == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED
             ? CUDA_SUCCESS
             : fake_card_attribute(value, which, device);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes,
                     const CUmemAllocationProp*, unsigned long long) {
  shareables.push_back({bytes});
  *handle = shareables.size();
  return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType, unsigned long long) {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) {
    return CUDA_ERROR_OPERATING_SYSTEM;
  }
  shareables.at(handle - 1).reading_end = ends[0];
  *static_cast<int*>(descriptor) = ends[1];
  return CUDA_SUCCESS;
}

// No test reads a shareable allocation, so none has contents.
CUresult cuMemAddressReserve(CUdeviceptr*, std::size_t, std::size_t, CUdeviceptr,
                             unsigned long long) {
  return CUDA_SUCCESS;
}
CUresult cuMemMap(CUdeviceptr, std::size_t, std::size_t, CUmemGenericAllocationHandle,
                  unsigned long long) {
  return CUDA_SUCCESS;
}
CUresult cuMemSetAccess(CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t) {
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr, CUdeviceptr, std::size_t, CUstream) {
  return fails_copies ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}
// NOLINTEND(readability-named-parameter)
