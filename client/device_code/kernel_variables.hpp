// The variables that the host must fill for a kernel: from its PTX, or guessed from its cubin.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/device_code/ptx_variables.hpp"
#include "client/formats/elf/elf_image.hpp"
#include "client/formats/fat_binary/fat_binary.hpp"

namespace gridtune {

/// Finds the host-filled variables of a kernel in one module. If `ptx` is empty or unreadable, it
/// returns all `__constant__` variables of the cubin, and marks none as read.
HostFilledVariables variables_of(const std::string& kernel, const std::string& ptx,
                                 std::string_view cubin);

/// Finds the host-filled variables of a library's kernels. It unpacks and reads code only on
/// demand.
class LibraryVariables {
 public:
  /// `architecture` is the GPU's, such as 90. The library's bytes must outlive this object.
  LibraryVariables(const ElfImage& library, std::uint32_t architecture);

  /// `kernel` is a symbol of the device code.
  const HostFilledVariables& of(const std::string& kernel);

 private:
  /// One module's PTX, or that of all relocatable modules for one architecture.
  struct Program {
    std::vector<FatBinaryEntry> entries;
    OtherCode other_code = OtherCode::none;
    std::vector<std::string> texts;
    std::optional<VariablesByKernel> variables;

    /// Returns nothing if the kernel is not in this program.
    std::optional<HostFilledVariables> find(const std::string& kernel);
  };

  void add_relocatable(const std::vector<FatBinaryEntry>& entries);
  HostFilledVariables find(const std::string& kernel);

  std::vector<Program> programs_;  ///< the nearest to the GPU's architecture first
  std::vector<FatBinaryEntry> cubins_;
  VariablesByKernel known_;
};

}  // namespace gridtune
