#include <dlfcn.h>
#include <elf.h>

#include <cstdlib>
#include <deque>
#include <utility>

#include "tests/client/inject/fake_cuda.hpp"
#include "tests/client/inject/fake_cupti.hpp"

struct CUgraphNode_st {
  FakeFunction* handle;
  FakeFunction kernel;  ///< as it was when the node was made
  fake::Run run;
  void* pointer = &run.argument;
};
struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

namespace {

using fake::Run;

std::deque<FakeFunction> kernels;
/// The graph that is being captured.
CUgraph open_graph = nullptr;

/// An ELF header, and the name by which a kernel's code is found.
std::string cubin_of(const std::string& name) {
  const Elf64_Ehdr header{.e_ident{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB}};
  return std::string{reinterpret_cast<const char*>(&header), sizeof header} + ".text." + name +
         '\0';
}

void name_kernel(FakeFunction& kernel, const std::string& name) {
  static auto* const names = new std::deque<std::string>;  // Records point to them until the exit.
  kernel.name = names->emplace_back(name).c_str();
  fake::resource_event(CUPTI_CBID_RESOURCE_MODULE_LOADED, cubin_of(name));
}

void execute(const FakeFunction& kernel, const Run& run) {
  if (run.effect) {
    run.effect();
  }
  gridtune::ActivityRecord record{};
  record.name = kernel.name;
  record.gridX = static_cast<int>(run.grid);
  record.blockX = static_cast<int>(run.block);
  record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
  record.registersPerThread = 16;
  record.start = run.start_ns;
  record.end = run.end_ns;
  fake::kernel_ran(record);
}

CUresult submit(FakeFunction& kernel, const Run& run) {
  if (run.manner == fake::Manner::refused) {
    return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  }
  if (open_graph != nullptr) {
    open_graph->nodes.emplace_back(&kernel, kernel, run);
  } else {
    execute(kernel, run);
  }
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

}  // namespace

void fake::start() {
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
    reinterpret_cast<int (*)()>(::dlsym(::dlopen(path, RTLD_NOW), "InitializeInjection"))();
  }
}

void fake::synchronize() { driver_call("cuStreamSynchronize", nullptr, succeed); }

FakeFunction& fake::load(const std::string& name) {
  name_kernel(kernels.emplace_back(), name);
  return kernels.back();
}

void fake::reload(FakeFunction& kernel, const std::string& name) {
  resource_event(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, cubin_of(kernel.name));
  name_kernel(kernel, name);
}

void fake::launch(FakeFunction& kernel, const Run& run) {
  std::uint64_t argument = run.argument;
  void* pointer = &argument;
  auto* const function = reinterpret_cast<CUfunction>(&kernel);
  const auto call = [&](const char* name, const auto& parameters) {
    driver_call(name, &parameters, [&] { return submit(kernel, run); }, kernel.name);
  };
  if (run.manner == Manner::cooperative) {
    call("cuLaunchCooperativeKernel",
         cuLaunchCooperativeKernel_params{function, run.grid, 1, 1, run.block, 1, 1, 0,
                                          CU_STREAM_PER_THREAD, &pointer});
  } else if (run.manner == Manner::clustered || run.manner == Manner::dependent) {
    CUlaunchAttribute pairs{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                            .value{.clusterDim{2, 1, 1}}};
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            .value{.programmaticStreamSerializationAllowed = 1}};
    CUlaunchAttribute* const attribute = run.manner == Manner::clustered ? &pairs : &early;
    const CUlaunchConfig config{run.grid,  1, 1, run.block, 1, 1, 0, CU_STREAM_PER_THREAD,
                                attribute, 1};
    call("cuLaunchKernelEx", cuLaunchKernelEx_params{&config, function, &pointer, nullptr});
  } else {
    call("cuLaunchKernel", cuLaunchKernel_params{function, run.grid, 1, 1, run.block, 1, 1, 0,
                                                 CU_STREAM_PER_THREAD, &pointer, nullptr});
  }
}

CUgraph fake::capture_graph(const std::function<void()>& body) {
  static std::deque<CUgraph_st> graphs;
  driver_call("cuStreamBeginCapture_v2", nullptr, succeed);
  open_graph = &graphs.emplace_back();
  body();
  CUgraph graph = std::exchange(open_graph, nullptr);
  driver_call("cuStreamEndCapture", nullptr, succeed);
  return graph;
}

void fake::launch_graph(CUgraph graph, int times) {
  const cuGraphLaunch_params parameters{reinterpret_cast<CUgraphExec>(graph)};
  for (int i = 0; i < times; ++i) {
    driver_call("cuGraphLaunch", &parameters, [graph] {
      for (const CUgraphNode_st& node : graph->nodes) {
        execute(node.kernel, node.run);
      }
      return CUDA_SUCCESS;
    });
  }
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph,
                                     unsigned long long /*flags*/) {
  *made = reinterpret_cast<CUgraphExec>(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  *count = graph->nodes.size();
  for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) {
    nodes[i] = &graph->nodes[i];
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode /*node*/, CUgraphNodeType* type) {
  *type = CU_GRAPH_NODE_TYPE_KERNEL;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  *parameters = {reinterpret_cast<CUfunction>(node->handle),
                 node->run.grid,
                 1,
                 1,
                 node->run.block,
                 1,
                 1,
                 0,
                 &node->pointer};
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  kernels.back().attributes[CU_FUNC_ATTRIBUTE_PTX_VERSION] = 90;
  *module = reinterpret_cast<CUmodule>(&kernels.back());
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  *module = reinterpret_cast<CUmodule>(function);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction /*function*/, std::size_t index, std::size_t* offset,
                            std::size_t* size) {
  *offset = 0;
  *size = sizeof(Run::argument);
  return index == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = open_graph != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

// A launch has ended when it returns, so there is nothing to wait for.
CUresult cuCtxGetCurrent(CUcontext* /*context*/) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream* /*stream*/, unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream /*stream*/) { return CUDA_SUCCESS; }
