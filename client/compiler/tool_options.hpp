// A manifest's compiler options, as each tool spells them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridtune {

enum class Tool : std::uint8_t { nvrtc, nvcc, ptx_linker };

/// Leaves out what means nothing to the tool. The GPU's `architecture`, such as 90, replaces any
/// that the options name. Of those, only a suffix such as the "a" of sm_90a counts.
std::vector<std::string> options_for(Tool tool, const std::vector<std::string>& options,
                                     std::uint32_t architecture);

}  // namespace gridtune
