// Times a program's kernels through CUPTI, and captures them.
#pragma once

#include "client/inject/kernels/module_images.hpp"
#include "client/inject/kernels/watcher.hpp"

namespace gridtune::inject {

/// Call this once, when the driver starts. The recorder writes to `folder`, and is never destroyed.
Watcher& start_recorder(const std::string& folder, ModuleImages& images);

}  // namespace gridtune::inject
