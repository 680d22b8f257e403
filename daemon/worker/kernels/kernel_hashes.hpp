// The hashes of a `KernelSpec`, for the kernels of a compiled plugin.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/model.hpp"

namespace gridtune::worker {

struct KernelHashes {
  std::uint64_t code = 0;      ///< of the device code of the kernel and its finishing kernels
  std::uint64_t criteria = 0;  ///< of what decides whether its output is right
  std::uint64_t format_1_code = 0;
  std::uint32_t format_1_coverage = 0;  ///< see `KernelSpec`
};

/// `library` is the file that is loaded at `base_address`. `specs` are those of `kernels`.
std::vector<KernelHashes> hash_kernels(const ElfImage& library, std::uint64_t base_address,
                                       std::span<const gridtune_plugin_kernel* const> kernels,
                                       std::span<const KernelSpec> specs);

}  // namespace gridtune::worker
