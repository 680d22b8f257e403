// Identifies a kernel by its device code, so that its results outlive edits to the host code and
// to the other kernels of its plugin.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "client/device_code/code_graph.hpp"
#include "client/formats/elf/elf_image.hpp"
#include "client/formats/fat_binary/fat_binary.hpp"

namespace gridtune {

/// Returns the entry's architecture without its suffix: 90 for "90a".
std::uint32_t architecture_of(const FatBinaryEntry& entry);

/// A kernel's PTX or machine code for one architecture.
struct KernelBuild {
  CodeKind kind = CodeKind::ptx;
  std::uint32_t architecture = 0;
  bool is_compressed = false;
  bool is_relocatable = false;
  bool has_cluster_dimensions = false;
  std::optional<LaunchUse> launch_use;  ///< only of PTX
};

/// The cubins and PTX in a library. Kernels are known by their `source_name`.
class DeviceCode {
 public:
  explicit DeviceCode(const ElfImage& library);

  [[nodiscard]] std::set<std::string> kernels() const;
  /// Hashes a kernel and all that it uses, for every architecture. The hash also covers whatever in
  /// the library could not be read, since a part of the kernel may be there.
  [[nodiscard]] std::uint64_t hash(const std::string& kernel) const;
  [[nodiscard]] std::uint64_t hash_of_all_kernels() const { return all_kernels_; }
  /// This hash stands in for that of a kernel that is not among `kernels()`.
  [[nodiscard]] std::uint64_t hash_of_everything() const { return everything_; }
  /// Returns no builds if some of the library could not be read, since the list might then lack
  /// one.
  [[nodiscard]] std::vector<KernelBuild> builds(const std::string& kernel) const;

 private:
  /// Returns the module's node.
  const CodeNode& add(CodeGraph& graph, const FatBinaryEntry& entry);

  Digest unread_;
  std::map<std::string, std::vector<KernelBuild>> builds_;
  std::map<std::string, std::uint64_t> kernels_;
  std::uint64_t all_kernels_ = 0;
  std::uint64_t everything_ = 0;
};

}  // namespace gridtune
