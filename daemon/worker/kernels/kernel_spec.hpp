#pragma once

#include <gridtune/plugin_abi.h>

#include "client/model/model.hpp"

namespace gridtune::worker {

/// Checks that the name is fit to show, and that the contract allows the sizes. Error messages
/// complete a sentence that begins with the plugin's path.
void check_kernel_spec(const KernelSpec& spec);

/// Reads and checks what a plugin says of one kernel. The hashes are left empty.
KernelSpec read_kernel_spec(const gridtune_plugin_kernel* kernel);

}  // namespace gridtune::worker
