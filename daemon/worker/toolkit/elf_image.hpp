// Reads 64-bit ELF images, plugins and cubins alike, without trusting any offset in them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gridtune::worker {

struct ElfSection {
  std::string_view name;
  std::string_view bytes;  ///< empty if the section takes no room in the file
  std::uint32_t type = 0;
  std::uint32_t link = 0;
};

struct ElfSymbol {
  std::string_view name;
  std::uint64_t address = 0;
  std::string_view section;
};

/// A view: the bytes must outlive it, and may go on past the image's end.
class ElfImage {
 public:
  /// Throws an `Error` that ends a sentence about the file, such as "is truncated".
  explicit ElfImage(std::string_view bytes);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::uint16_t type() const { return type_; }
  [[nodiscard]] std::uint16_t machine() const { return machine_; }
  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }
  /// Null if there is none.
  [[nodiscard]] const ElfSection* section(std::string_view name) const;
  /// The functions that are defined in the tables of this type: SHT_SYMTAB or SHT_DYNSYM.
  [[nodiscard]] std::vector<ElfSymbol> functions(std::uint32_t table_type) const;
  [[nodiscard]] std::vector<ElfSymbol> variables() const;

 private:
  [[nodiscard]] std::vector<ElfSymbol> symbols(std::uint32_t table_type,
                                               unsigned symbol_type) const;

  std::string_view bytes_;
  std::uint16_t type_ = 0;
  std::uint16_t machine_ = 0;
  std::vector<ElfSection> sections_;
};

}  // namespace gridtune::worker
