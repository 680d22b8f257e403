#pragma once

#include <memory>

#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// A capture declares one kernel. A request may ask for any launch of it, on any `CaptureInput`,
/// and its size is ignored.
std::unique_ptr<Plugin> load_capture_plugin(const std::string& path);

}  // namespace gridtune::worker
