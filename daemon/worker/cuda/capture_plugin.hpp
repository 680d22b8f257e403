#pragma once

#include <memory>

#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// A capture declares one kernel. Its contract allows only the recorded launch, but a request may
/// ask for any launch, and on any `CaptureInput`.
std::unique_ptr<Plugin> load_capture_plugin(const std::string& path);

}  // namespace gridtune::worker
