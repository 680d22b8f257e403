// Finds the PTX that machine code was compiled from. A proof holds for no other: a binary may pair
// PTX for one architecture with machine code for another, and __CUDA_ARCH__ makes them differ.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/formats/fat_binary/fat_binary.hpp"

namespace gridtune::ptx {

/// The entry that the driver would load on a GPU of this architecture, such as 90: the newest
/// cubin that runs there, or else the newest such PTX. Null if there is none.
const FatBinaryEntry* entry_for(std::span<const FatBinaryEntry> entries, unsigned architecture);

struct CubinPtx {
  std::vector<std::string> modules;  ///< several if the cubin was linked
  std::string problem;               ///< why a kernel is in none of them, with the remedy
};

/// `entries` are those of the fat binary that the cubin came from, if it did, and `loaded` is the
/// one that the driver took; if that is PTX, `cubin` is not read. A cubin that has line information
/// also holds its own PTX.
CubinPtx ptx_of_cubin(std::string_view cubin, std::span<const FatBinaryEntry> entries,
                      const FatBinaryEntry* loaded);

/// Whether the text defines this kernel. It spares reading the modules that do not.
bool has_kernel(std::string_view ptx, std::string_view symbol);

/// The symbols of a cubin's kernels.
std::vector<std::string> kernels_of_cubin(std::string_view cubin);

}  // namespace gridtune::ptx
