#pragma once

#include <memory>

#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// One kernel, whose contract allows only the recorded launch, though any may be asked for. Its
/// parameters are parts of its memory and other calls: a request gets the parts that it names
/// scrambled, and the arguments of the call that it names.
std::unique_ptr<Plugin> load_capture_plugin(const std::string& path);

}  // namespace gridtune::worker
