// A call that launches a kernel, whichever of the driver's functions it is to.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune::recorder {

enum class LaunchApi : std::uint8_t { plain, cooperative, extended };

/// Where one of a kernel's parameters lies among its packed arguments.
struct Parameter {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// The pointers in a `LaunchCall` are valid only during the driver's call.
struct LaunchCall {
  /// `fields` are CUPTI's parameters of that function.
  LaunchCall(LaunchApi api, bool per_thread_stream, const void* fields);

  /// The handle may be a CUkernel.
  [[nodiscard]] CUfunction function() const;
  [[nodiscard]] std::vector<Parameter> parameters() const;
  /// Returns the bytes of each argument, or nothing if the call lacks some.
  [[nodiscard]] std::optional<std::vector<std::string>> arguments(
      const std::vector<Parameter>& parameters) const;
  [[nodiscard]] bool goes_into_a_graph() const;

  CUfunction handle = nullptr;
  Launch launch;
  CUstream stream = nullptr;
  void** pointers = nullptr;
  void** extra = nullptr;
  bool is_cooperative = false;
  bool has_clusters = false;
};

}  // namespace gridtune::recorder
