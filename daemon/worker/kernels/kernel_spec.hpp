#pragma once

#include <gridtune/plugin_abi.h>

#include "client/model/model.hpp"

namespace gridtune::worker {

/// That its name is fit to show, and its contract allows its sizes. Errors are as below.
void check_kernel_spec(const KernelSpec& spec);

/// Checks what a plugin says of one kernel, and gives all of it but the hashes. Errors end a
/// sentence about the plugin.
KernelSpec read_kernel_spec(const gridtune_plugin_kernel* kernel);

}  // namespace gridtune::worker
