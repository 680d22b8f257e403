// Adds modules, launches, events and one graph to the cards of ../lib/fake_driver.cpp. A launch
// that runs is printed as "KERNEL GRID BLOCK". Handles are used again as soon as they are free.
// A cubin of rewritten code is the word "cubin", the address of a variable and then its mark.
#include "tests/client/inject/serving_driver.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <span>
#include <string>
#include <thread>
#include <utility>

#include "tests/client/lib/fake_function.hpp"

ServingDriver serving_driver;

struct CUfunc_st : FakeFunction {
  std::string symbol;
  std::uint64_t variable = 0;  ///< set only in rewritten code
};
struct CUkern_st {};
/// A module has one function, of any name, and is its own library.
struct CUmod_st : CUfunc_st {
  CUkern_st kernel;
  bool is_loaded = false;
};
struct CUctx_st {
  unsigned long long id = 0;
};
struct CUevent_st {
  unsigned long long context = 0;
  float ms = 0;
};
struct CUgraphNode_st {
  CUDA_KERNEL_NODE_PARAMS given{};
  CUDA_KERNEL_NODE_PARAMS executed{};
  std::array<std::int64_t, 3> arguments{};
  std::array<void*, 3> pointers{arguments.data(), &arguments[1], &arguments[2]};
};

namespace {

std::array<CUmod_st, 8> modules;
std::array<CUctx_st, 2> contexts{{{1}, {2}}};
std::deque<CUevent_st> events;
std::deque<CUgraphNode_st> nodes;
float clock_ms = 0;

template <class T>
CUresult give(T* to, const std::type_identity_t<T>& value) {
  *to = value;
  return CUDA_SUCCESS;
}

CUctx_st& context() {
  int device = 0;
  cuCtxGetDevice(&device);
  return contexts.at(device);
}

CUmod_st* module_of_kernel(const void* handle) {
  auto* const found = std::ranges::find(
      modules, handle, [](const CUmod_st& each) { return static_cast<const void*>(&each.kernel); });
  return found != modules.end() ? found : nullptr;
}

CUevent_st& living(CUevent event) {
  if (event->context != contexts[0].id && event->context != contexts[1].id) {
    std::abort();
  }
  return *event;
}

CUresult run(CUfunction handle, unsigned grid, unsigned block, unsigned shared_bytes,
             std::span<const CUlaunchAttribute> attributes = {}) {
  if (block > 1024 || shared_bytes > 48 * 1024 || block == serving_driver.refused_block) {
    return block > 1024 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  }
  clock_ms += block == serving_driver.slow_block ? 2 : 1;
  if (serving_driver.prints) {
    CUfunction function = module_of_kernel(handle);
    std::printf("%s %u %u", (function != nullptr ? function : handle)->name, grid, block);
    for (const CUlaunchAttribute& attribute : attributes) {
      std::printf(" attribute %d", attribute.id);
    }
    std::printf(shared_bytes != 0 ? " shared %u\n" : "\n", shared_bytes);
  }
  return CUDA_SUCCESS;
}

/// Its last argument begins with the grid that was asked for.
void print_if_rewritten(CUfunction function, void** pointers) {
  if (serving_driver.prints && module_of_kernel(function) == nullptr && function->variable != 0) {
    std::printf(
        "for %u blocks, up to %d, with variable %llu: ", *static_cast<unsigned*>(pointers[3]),
        *static_cast<int*>(pointers[2]), static_cast<unsigned long long>(function->variable));
    std::fputs(static_cast<unsigned*>(pointers[3])[4] != 0 ? "reversed " : "", stdout);
  }
}

/// Loads the injection library, as the driver does when it starts.
void start_once() {
  static bool has_started = false;
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (!std::exchange(has_started, true) && path != nullptr) {
    reinterpret_cast<int (*)()>(::dlsym(::dlopen(path, RTLD_NOW), "InitializeInjection"))();
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter): the driver's own
extern "C" {

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t flags,
                          CUdriverProcAddressQueryResult*) {
  // Unlike dlsym, this lookup passes through no preloaded library.
  static auto* const find =
      reinterpret_cast<decltype(::dlsym)*>(::dlsym(::dlopen("libc.so.6", RTLD_LAZY), "dlsym"));
  void* const self = ::dlopen("libcuda.so.1", RTLD_LAZY);
  void* const per_thread = flags != 0 ? find(self, (std::string{name} + "_ptsz").c_str()) : nullptr;
  return give(function, per_thread != nullptr ? per_thread : find(self, name));
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  int count = 0;
  cuDeviceGetCount(&count);
  return ordinal < count ? give(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuCtxGetCurrent(CUcontext* current) { return give(current, &context()); }
CUresult cuStreamGetCtx(CUstream, CUcontext* own) { return give(own, &context()); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return give(id, context().id); }
CUresult cuDevicePrimaryCtxReset(CUdevice) {
  std::ranges::for_each(modules, [](CUmod_st& each) { each.is_loaded = false; });
  return give(&context().id, context().id + contexts.size());
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  start_once();
  *module = std::ranges::find(modules, false, &CUmod_st::is_loaded);
  (*module)->variable = 0;
  if (const auto* text = static_cast<const char*>(image);
      text != nullptr && std::strncmp(text, "cubin", 5) == 0) {
    std::memcpy(&(*module)->variable, text + 5, sizeof(std::uint64_t));
  }
  (*module)->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 * 1024;
  (*module)->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024;
  (*module)->attributes[CU_FUNC_ATTRIBUTE_PTX_VERSION] = 90;
  return give(&(*module)->is_loaded, true);
}
CUresult cuModuleLoad(CUmodule* module, const char*) { return cuModuleLoadData(module, nullptr); }
CUresult cuModuleUnload(CUmodule module) { return give(&module->is_loaded, false); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  module->name = (module->symbol = name).c_str();
  return give(function, module);
}
/// Module number i has the variable "table" at the address i + 1.
CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t*, CUmodule module, const char* name) {
  return std::string{name} == "table" ? give(address, module - modules.data() + 1)
                                      : CUDA_ERROR_NOT_FOUND;
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int, std::size_t) {
  return give(blocks, 1);
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return give(module, static_cast<CUmodule>(function));
}
CUresult cuLibraryLoadData(CUlibrary* library, const void*, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  return cuModuleLoadData(reinterpret_cast<CUmodule*>(library), nullptr);
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, reinterpret_cast<CUmodule>(library), name);
  return give(kernel, &reinterpret_cast<CUmodule>(library)->kernel);
}
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  CUmodule module = module_of_kernel(kernel);
  return module != nullptr ? give(function, module) : CUDA_ERROR_INVALID_HANDLE;
}
CUresult cuFuncGetParamInfo(CUfunction, std::size_t index, std::size_t* offset, std::size_t* size) {
  if (serving_driver.meanwhile) {
    std::exchange(serving_driver.meanwhile, {})();
  }
  *offset = index == 0 ? 0 : 4 + (4 * index);
  return index < 3 ? give(size, index == 0 ? 8 : 4) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() {
  while (serving_driver.is_spinning) {
    std::this_thread::yield();
  }
  return serving_driver.is_capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  return give(&serving_driver.is_capturing, true);
}
CUresult cuStreamEndCapture(CUstream, CUgraph*) {
  return give(&serving_driver.is_capturing, false);
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return give(status, serving_driver.is_capturing && stream != nullptr
                          ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                          : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned, unsigned, unsigned block,
                        unsigned, unsigned, unsigned shared_bytes, CUstream stream, void** pointers,
                        void** extra) {
  if (function == nullptr || (pointers == nullptr && extra == nullptr)) {
    return function == nullptr ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
  }
  if (!serving_driver.is_capturing || stream == nullptr || pointers == nullptr) {
    print_if_rewritten(function, pointers);
    return run(function, grid, block, shared_bytes);
  }
  CUgraphNode_st& node = nodes.emplace_back();
  node.arguments = {0, *static_cast<int*>(pointers[1]), *static_cast<int*>(pointers[2])};
  return give(&node.given, {function, grid, 1, 1, block, 1, 1, 0, node.pointers.data()});
}
CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid, unsigned, unsigned, unsigned block,
                             unsigned, unsigned, unsigned shared_bytes, CUstream, void** pointers,
                             void** extra) {
  return cuLaunchKernel(function, grid, 1, 1, block, 1, 1, shared_bytes, CU_STREAM_PER_THREAD,
                        pointers, extra);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void**, void**) {
  return config != nullptr ? run(function, config->gridDimX, config->blockDimX,
                                 config->sharedMemBytes, {config->attrs, config->numAttrs})
                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  ++serving_driver.events;
  return give(event, &events.emplace_back(context().id));
}
CUresult cuEventDestroy(CUevent event) {
  --serving_driver.events;
  return give(&living(event).context, 0);
}
CUresult cuEventRecord(CUevent event, CUstream) { return give(&living(event).ms, clock_ms); }
CUresult cuEventElapsedTime(float* ms, CUevent start, CUevent end) {
  return give(ms, living(end).ms - living(start).ms);
}

CUresult cuGraphGetNodes(CUgraph, CUgraphNode* found, std::size_t* count) {
  for (std::size_t i = 0; found != nullptr && i < nodes.size(); ++i) {
    found[i] = &nodes[i];
  }
  return give(count, nodes.size());
}
CUresult cuGraphNodeGetType(CUgraphNode, CUgraphNodeType* type) {
  return give(type, CU_GRAPH_NODE_TYPE_KERNEL);
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return give(parameters, node->given);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec*, CUgraph, unsigned long long) {
  std::ranges::for_each(nodes, [](CUgraphNode_st& node) { node.executed = node.given; });
  return CUDA_SUCCESS;
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  print_if_rewritten(parameters->func, parameters->kernelParams);
  return give(&node->executed, *parameters);
}
CUresult cuGraphLaunch(CUgraphExec, CUstream) {
  for (const CUgraphNode_st& node : nodes) {
    run(node.executed.func, node.executed.gridDimX, node.executed.blockDimX, 0);
  }
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
