// What a kernel's PTX reads of its launch, and where a contract plainly contradicts that.
#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gridtune/contract.hpp>

namespace gridtune::ptx {
struct Function;
struct Module;
}  // namespace gridtune::ptx

namespace gridtune {

/// The sets have a bit for each axis. Where the code does not show, the bit is set.
struct LaunchUse {
  std::bitset<3> block_index;
  std::bitset<3> block_size;
  std::bitset<3> grid_size;
  std::optional<Dim3> required_block;  ///< .reqntid
  std::optional<Dim3> largest_block;   ///< .maxntid

  /// Adds another build of the same kernel. Only what holds for both can contradict a contract.
  void merge(const LaunchUse& other);
};

LaunchUse launch_use(const ptx::Module& module, const ptx::Function& kernel);

/// Whether the host passes the kernel values that depend on the launch, such as a stride.
struct LaunchInArguments {
  bool grid = false;
  bool block = false;
};

/// A sentence for each promise that the kernel cannot be keeping. `blocks` are those of the
/// contract's blocks that this function is launched with.
std::vector<std::string> contradictions(const Contract& contract, std::span<const Dim3> blocks,
                                        const LaunchUse& use, LaunchInArguments passed);

}  // namespace gridtune
