#pragma once

#include <memory>

#include "plugin.hpp"

namespace gridtune::worker {

/// One kernel, whose contract allows only the recorded launch, though any may be asked for. Its
/// parameters are its other inputs: a request that names a part of its memory gets that part
/// scrambled, and one that names another call gets that call's arguments.
std::unique_ptr<Plugin> load_capture_plugin(const std::string& path);

}  // namespace gridtune::worker
