// Identifies a kernel by its machine code, so that its results outlive edits to the host code and
// to the other kernels of its plugin.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "elf_image.hpp"

namespace gridtune::worker {

/// The cubins in a plugin's file, whose bytes must outlive this.
class DeviceCode {
 public:
  explicit DeviceCode(const ElfImage& library);

  /// Sixteen hex digits for the kernels whose host stubs lie at these addresses of the library.
  /// They cover all device code if the library is stripped, and the whole fat binary if that
  /// holds only PTX or is compressed.
  [[nodiscard]] std::string hash(std::span<const std::uint64_t> stubs) const;

 private:
  /// The machine code of one kernel, and of all that it may use, for one architecture.
  struct Kernel {
    std::string name;  ///< demangled
    std::uint64_t hash;
  };

  void add_kernels(const ElfImage& cubin);
  [[nodiscard]] std::vector<std::uint64_t> hashes_of(std::uint64_t stub) const;

  std::string_view container_;
  std::multimap<std::uint64_t, std::string_view> host_symbols_;
  std::vector<Kernel> kernels_;
};

}  // namespace gridtune::worker
