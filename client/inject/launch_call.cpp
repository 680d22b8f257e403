#include "client/inject/launch_call.hpp"

#include <cupti.h>

#include <span>

#include "client/inject/own_calls.hpp"

namespace gridtune::recorder {
namespace {

template <class Fields>
Launch launch_in(const Fields& from) {
  return {{from.gridDimX, from.gridDimY, from.gridDimZ},
          {from.blockDimX, from.blockDimY, from.blockDimZ},
          from.sharedMemBytes};
}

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

LaunchCall::LaunchCall(LaunchApi api, bool per_thread_stream, const void* fields) {
  const auto take = [this](const auto& given, const auto& geometry) {
    handle = given.f;
    pointers = given.kernelParams;
    launch = launch_in(geometry);
    stream = geometry.hStream;
  };
  if (api == LaunchApi::plain) {
    const auto& given = *static_cast<const cuLaunchKernel_params*>(fields);
    take(given, given);
    extra = given.extra;
  } else if (api == LaunchApi::cooperative) {
    const auto& given = *static_cast<const cuLaunchCooperativeKernel_params*>(fields);
    take(given, given);
    is_cooperative = true;
  } else if (const auto& given = *static_cast<const cuLaunchKernelEx_params*>(fields);
             given.config != nullptr) {
    take(given, *given.config);
    extra = given.extra;
    for (const CUlaunchAttribute& attribute :
         std::span{given.config->attrs, given.config->numAttrs}) {
      const auto& cluster = attribute.value.clusterDim;
      is_cooperative = is_cooperative || (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
                                          attribute.value.cooperative != 0);
      has_clusters = has_clusters || (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
                                      cluster.x * cluster.y * cluster.z > 1);
    }
  }
  stream = stream == nullptr && per_thread_stream ? CU_STREAM_PER_THREAD : stream;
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
  const std::string_view packed = packed_arguments(extra);
  std::vector<std::string> all;
  all.reserve(parameters.size());
  for (const auto& [offset, size] : parameters) {
    if (pointers != nullptr ? pointers[all.size()] == nullptr : offset + size > packed.size()) {
      return std::nullopt;
    }
    all.emplace_back(
        pointers != nullptr ? static_cast<const char*>(pointers[all.size()]) : &packed[offset],
        size);
  }
  return all;
}

bool LaunchCall::goes_into_a_graph() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  // The legacy stream is never captured, and asking about it could spoil another's capture.
  return stream != nullptr && stream != CU_STREAM_LEGACY &&
         GRIDTUNE_DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace gridtune::recorder
