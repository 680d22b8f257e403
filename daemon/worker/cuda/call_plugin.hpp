// A Python program's call as a plugin: its builds, on copies of its arrays.
#pragma once

#include <memory>
#include <string>

#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

std::unique_ptr<Plugin> load_call_plugin(const std::string& path);

}  // namespace gridtune::worker
