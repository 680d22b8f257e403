#pragma once

#include <cstdint>
#include <filesystem>

namespace gridtune {

/// The machine's memory, or less if a control group limits this process, as in a container or a
/// Slurm job. `root` has /proc and /sys.
std::uint64_t memory_limit(const std::filesystem::path& root = "/");

}  // namespace gridtune
