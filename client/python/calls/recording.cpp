// Learns a launch from the library that makes it, by capturing it into a graph that never runs. So
// nothing here depends on how Triton, CuPy or Numba pass their arguments.
#include "client/formats/call/call.hpp"
#include "client/inject/kernels/launch_call.hpp"
#include "client/python/calls/driver_errors.hpp"
#include "client/python/calls/functions.hpp"

namespace gridtune::calls {
namespace {

std::string variable_of(CUfunction function, const std::string& symbol) {
  CUmodule module = nullptr;
  CUdeviceptr address = 0;
  std::size_t length = 0;
  require(GRIDTUNE_DRIVER(cuFuncGetModule, &module, function), "find the kernel's module");
  if (GRIDTUNE_DRIVER(cuModuleGetGlobal, &address, &length, module, symbol.c_str()) !=
      CUDA_SUCCESS) {
    return {};  // The assembler has dropped it.
  }
  std::string bytes(length, '\0');
  require(GRIDTUNE_DRIVER(cuMemcpyDtoH, bytes.data(), address, length), "read a variable");
  return bytes;
}

Json build_of(const inject::LaunchCall& call, const std::vector<std::string>& variables) {
  CUfunction function = call.function();
  Build build{.function = describe_function(function).value(),
              .launch = call.launch,
              .arguments = call.arguments(call.parameters()).value()};
  int resident = 0;
  GRIDTUNE_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, function,
                  static_cast<int>(call.launch.block.volume()), call.launch.shared_bytes);
  build.resident_blocks = static_cast<std::uint32_t>(resident);
  for (const std::string& symbol : variables) {
    if (std::string bytes = variable_of(function, symbol); !bytes.empty()) {
      build.variables[symbol] = std::move(bytes);
    }
  }
  Json json = build;
  json["handle"] = reinterpret_cast<std::uintptr_t>(function);
  return json;
}

}  // namespace

Json describe_gpu(const Request& request) {
  required_gpu();
  CUcontext context = nullptr;
  GRIDTUNE_DRIVER(cuCtxGetCurrent, &context);
  if (context == nullptr) {
    require(GRIDTUNE_DRIVER(cuDevicePrimaryCtxRetain, &context, request.get<int>("ordinal")),
            "start CUDA");
    require(GRIDTUNE_DRIVER(cuCtxSetCurrent, context), "start CUDA");
  }
  const Gpu gpu = required_gpu();
  return {{"uuid", gpu.uuid}, {"name", gpu.model.name}, {"architecture", gpu.model.architecture()}};
}

Json begin_recording(const Request& /*request*/) {
  CUstream stream = nullptr;
  require(GRIDTUNE_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING), "create a stream");
  if (const CUresult result =
          GRIDTUNE_DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
      result != CUDA_SUCCESS) {
    GRIDTUNE_DRIVER(cuStreamDestroy, stream);
    require(result, "record a launch");
  }
  return reinterpret_cast<std::uintptr_t>(stream);
}

Json end_recording(const Request& request) {
  auto* stream = reinterpret_cast<CUstream>(request.get<std::uintptr_t>("stream"));
  CUgraph captured = nullptr;
  const CUresult result = GRIDTUNE_DRIVER(cuStreamEndCapture, stream, &captured);
  GRIDTUNE_DRIVER(cuStreamDestroy, stream);
  require(result, "record a launch");
  const std::unique_ptr<CUgraph_st, void (*)(CUgraph)> graph{
      captured, [](CUgraph owned) { GRIDTUNE_DRIVER(cuGraphDestroy, owned); }};
  const std::vector<inject::GraphKernel> kernels = inject::kernels_of(graph.get());
  if (kernels.size() > 1) {
    throw Error("one call of it launches {} kernels", kernels.size());
  }
  return kernels.empty()
             ? Json()
             : build_of(kernels.front().call, request.get<std::vector<std::string>>("variables"));
}

}  // namespace gridtune::calls
