#include "client/inject/kernels/launch_call.hpp"

#include <span>

#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {
namespace {

/// All the arguments in one piece, as `extra` can give them.
std::string_view packed_arguments(void** extra) {
  const char* bytes = nullptr;
  std::size_t length = 0;
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      bytes = static_cast<const char*>(extra[1]);
    } else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      length = *static_cast<const std::size_t*>(extra[1]);
    }
  }
  return {bytes, bytes != nullptr ? length : 0};
}

}  // namespace

LaunchCall LaunchCall::extended(const CUlaunchConfig* config, CUfunction handle, void** pointers,
                                void** extra) {
  if (config == nullptr || (config->attrs == nullptr && config->numAttrs != 0)) {
    return {.handle = handle};
  }
  LaunchCall call{handle, launch_in(*config), config->hStream, pointers, extra};
  for (const CUlaunchAttribute& attribute : std::span{config->attrs, config->numAttrs}) {
    call.add_attribute(attribute);
  }
  return call;
}

void LaunchCall::add_attribute(const CUlaunchAttribute& attribute) {
  const auto& [x, y, z] = attribute.value.clusterDim;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      is_cooperative = attribute.value.cooperative != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      has_clusters = x * y * z > 1;
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      needs_its_blocks =
          needs_its_blocks || attribute.value.programmaticStreamSerializationAllowed != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      needs_its_blocks =
          needs_its_blocks || attribute.value.deviceUpdatableKernelNode.deviceUpdatable != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      break;
    default:
      needs_its_blocks = true;
  }
  needs_its_blocks = needs_its_blocks || is_cooperative || has_clusters;
}

std::string LaunchCall::symbol() const {
  const char* name = nullptr;
  return handle != nullptr && GRIDTUNE_DRIVER(cuFuncGetName, &name, function()) == CUDA_SUCCESS &&
                 name != nullptr
             ? name
             : "";
}

const char* LaunchCall::packed_argument(const Parameter& parameter) const {
  const std::string_view packed = packed_arguments(extra);
  return parameter.offset + parameter.size <= packed.size() ? packed.data() + parameter.offset
                                                            : nullptr;
}

CUfunction LaunchCall::function() const {
  CUfunction found = nullptr;
  return GRIDTUNE_DRIVER(cuKernelGetFunction, &found, reinterpret_cast<CUkernel>(handle)) ==
                 CUDA_SUCCESS
             ? found
             : handle;
}

std::vector<Parameter> LaunchCall::parameters() const {
  CUfunction described = function();
  std::vector<Parameter> all;
  for (Parameter next; GRIDTUNE_DRIVER(cuFuncGetParamInfo, described, all.size(), &next.offset,
                                       &next.size) == CUDA_SUCCESS;) {
    all.push_back(next);
  }
  return all;
}

std::optional<std::vector<std::string>> LaunchCall::arguments(
    const std::vector<Parameter>& parameters) const {
  std::vector<std::string> all;
  all.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    const char* bytes = argument(all.size(), parameter);
    if (bytes == nullptr) {
      return std::nullopt;
    }
    all.emplace_back(bytes, parameter.size);
  }
  return all;
}

bool LaunchCall::has_fixed_clusters() const {
  int width = 0;
  GRIDTUNE_DRIVER(cuFuncGetAttribute, &width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, function());
  return width != 0;
}

bool LaunchCall::goes_into_a_graph() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  // The legacy stream is never captured, and asking about it could spoil another's capture.
  return stream != nullptr && stream != CU_STREAM_LEGACY &&
         GRIDTUNE_DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::vector<GraphKernel> kernels_of(CUgraph graph) {
  std::size_t count = 0;
  require(GRIDTUNE_DRIVER(cuGraphGetNodes, graph, nullptr, &count), "read a graph");
  std::vector<CUgraphNode> nodes(count);
  GRIDTUNE_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count);
  std::vector<GraphKernel> kernels;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    CUDA_KERNEL_NODE_PARAMS given{};
    if (GRIDTUNE_DRIVER(cuGraphNodeGetType, node, &type) != CUDA_SUCCESS ||
        type != CU_GRAPH_NODE_TYPE_KERNEL ||
        GRIDTUNE_DRIVER(cuGraphKernelNodeGetParams, node, &given) != CUDA_SUCCESS) {
      continue;
    }
    LaunchCall call{given.func != nullptr ? given.func : reinterpret_cast<CUfunction>(given.kern),
                    LaunchCall::launch_in(given), nullptr, given.kernelParams, given.extra};
    for (const CUlaunchAttributeID id :
         {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
          CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE}) {
      CUlaunchAttribute attribute{.id = id};
      GRIDTUNE_DRIVER(cuGraphKernelNodeGetAttribute, node, id, &attribute.value);
      call.add_attribute(attribute);
    }
    kernels.push_back({node, given, call});
  }
  return kernels;
}

}  // namespace gridtune::inject
