// The code hash by which databases and exports of format 1 key their winners. It misses some
// edits, and serves only to find those winners, so its values must never change.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/device_code/device_code.hpp"
#include "client/formats/elf/elf_image.hpp"

namespace gridtune {

class Format1Hash {
 public:
  /// The library's bytes must outlive this.
  explicit Format1Hash(const ElfImage& library);

  /// Hashes the kernels whose host stubs lie at these addresses of the library.
  [[nodiscard]] std::uint64_t hash(std::span<const std::uint64_t> stubs) const;
  /// Bit M is set if any GPU of compute capability M.x runs machine code of this kernel that the
  /// hash has read. None is set for a kernel with cluster dimensions, which the hash misses.
  [[nodiscard]] std::uint32_t coverage(std::span<const KernelBuild> builds) const;

 private:
  /// The machine code of one kernel for one architecture.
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

}  // namespace gridtune
