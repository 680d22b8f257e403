#pragma once

#include "client/compiler/cubin_cache.hpp"
#include "client/compiler/tools.hpp"

namespace gridtune {

/// One variant for one architecture, such as 90, from the cache if it is there. Throws
/// `CompileError` in one line, or `Error` if a tool is missing.
Binary compile(const Package& package, const Configuration& configuration,
               std::uint32_t architecture, const CubinCache& cache);

/// Throws unless the manifest's arguments have these sizes.
void check_arguments(const Manifest& manifest, const std::vector<std::uint32_t>& parameter_bytes);

}  // namespace gridtune
