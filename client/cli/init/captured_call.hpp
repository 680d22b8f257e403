// A capture in the place of a launch site: the program's own launch, numbers and data.
#pragma once

#include "client/cli/init/host/launch_sites.hpp"
#include "client/formats/capture/capture.hpp"

namespace gridtune::cli {

/// Throws `Error` unless the capture's arguments have the sizes of the kernel's parameters.
LaunchSite captured_site(const Capture& capture, const KernelTypes& types, HostValues& values);

struct CapturedBuffer {
  std::string_view to_allocation_end;
  std::size_t bytes_to_next = 0;  ///< up to where another argument points, or the allocation ends
};

/// Is empty if the pointer is to no memory that was captured.
CapturedBuffer captured_buffer(const Capture& capture, const KernelTypes& types,
                               const Field& pointer);

}  // namespace gridtune::cli
