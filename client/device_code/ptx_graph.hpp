#pragma once

#include <string_view>

#include "client/device_code/code_graph.hpp"

namespace gridtune {

/// Adds a node for each function and variable of a PTX module. They all use `module`, which is
/// given the statements that declare neither. Throws `Error` if the text is not PTX.
void add_ptx(CodeGraph& graph, CodeNode& module, std::string_view ptx);

}  // namespace gridtune
