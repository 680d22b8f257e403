#pragma once

#include <string_view>

#include "daemon/worker/kernels/hashes/code_graph.hpp"

namespace gridtune::worker {

/// Adds a node for each section and global variable of a cubin. All its functions use `module`,
/// which is given what belongs to none of them. Throws `Error` if the cubin cannot be read.
void add_cubin(CodeGraph& graph, CodeNode& module, std::string_view cubin);

}  // namespace gridtune::worker
