#pragma once

#include <memory>

#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// `path` is a manifest's package. Each variant is a kernel whose reference is the default
/// variant's launch.
std::unique_ptr<Plugin> load_manifest_plugin(const std::string& path);

}  // namespace gridtune::worker
