// A call that launches a kernel, whichever of the driver's functions it is to.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune::recorder {

enum class LaunchApi : std::uint8_t { plain, cooperative, extended };

/// Valid during the call.
struct LaunchCall {
  /// `parameters` are CUPTI's for that function.
  LaunchCall(LaunchApi api, bool per_thread_stream, const void* parameters);

  /// The handle may be a CUkernel.
  [[nodiscard]] CUfunction function() const;
  /// The bytes of each.
  [[nodiscard]] std::vector<std::string> arguments() const;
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
