// A call that launches a kernel, whichever of the driver's functions it is to.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune::inject {

/// What was measured at one size is taken to hold at those that are within this factor of it.
inline constexpr double like_size = 1.5;

/// Where one of a kernel's parameters lies among its packed arguments.
struct Parameter {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// The pointers in a `LaunchCall` are valid only during the driver's call.
struct LaunchCall {
  /// `fields` has the members of a CUlaunchConfig or a CUDA_KERNEL_NODE_PARAMS.
  template <class Fields>
  static Launch launch_in(const Fields& fields) {
    return {{fields.gridDimX, fields.gridDimY, fields.gridDimZ},
            {fields.blockDimX, fields.blockDimY, fields.blockDimZ},
            fields.sharedMemBytes};
  }
  template <class Fields>
  static Fields with_launch(Fields fields, const Launch& launch) {
    std::tie(fields.gridDimX, fields.gridDimY, fields.gridDimZ) =
        std::tie(launch.grid.x, launch.grid.y, launch.grid.z);
    std::tie(fields.blockDimX, fields.blockDimY, fields.blockDimZ) =
        std::tie(launch.block.x, launch.block.y, launch.block.z);
    fields.sharedMemBytes = launch.shared_bytes;
    return fields;
  }
  static LaunchCall extended(const CUlaunchConfig* config, CUfunction handle, void** pointers,
                             void** extra);

  void add_attribute(const CUlaunchAttribute& attribute);
  /// Makes the null stream explicit.
  LaunchCall& on_per_thread_stream(bool is_default) {
    stream = stream == nullptr && is_default ? CU_STREAM_PER_THREAD : stream;
    return *this;
  }

  /// The handle may be a CUkernel.
  [[nodiscard]] CUfunction function() const;
  /// Is empty if the driver knows no such function.
  [[nodiscard]] std::string symbol() const;
  [[nodiscard]] std::vector<Parameter> parameters() const;
  /// Returns null if the call lacks it.
  [[nodiscard]] const char* argument(std::size_t index, const Parameter& parameter) const {
    return pointers != nullptr ? static_cast<const char*>(pointers[index])
                               : packed_argument(parameter);
  }
  [[nodiscard]] const char* packed_argument(const Parameter& parameter) const;
  /// Returns the bytes of each argument, or nothing if the call lacks some.
  [[nodiscard]] std::optional<std::vector<std::string>> arguments(
      const std::vector<Parameter>& parameters) const;
  /// Whether the function itself demands clusters.
  [[nodiscard]] bool has_fixed_clusters() const;
  [[nodiscard]] bool goes_into_a_graph() const;

  CUfunction handle = nullptr;
  Launch launch;
  CUstream stream = nullptr;
  void** pointers = nullptr;
  void** extra = nullptr;
  bool is_cooperative = false;
  bool has_clusters = false;
  bool needs_its_blocks = false;  ///< an attribute may have another meaning for other blocks
};

/// A kernel node. Its arguments belong to its graph.
struct GraphKernel {
  CUgraphNode node = nullptr;
  CUDA_KERNEL_NODE_PARAMS parameters{};
  LaunchCall call;
};

/// Those of child graphs and of conditional nodes are left out.
std::vector<GraphKernel> kernels_of(CUgraph graph);

}  // namespace gridtune::inject
