#pragma once

#include <memory>

#include "plugin.hpp"

namespace gridtune::worker {

/// One kernel, whose contract allows only the recorded launch, though any may be asked for. Its
/// parameters are the parts of its memory: a request that names one gets that part scrambled.
std::unique_ptr<Plugin> load_capture_plugin(const std::string& path);

}  // namespace gridtune::worker
