// Reads 64-bit ELF images, plugins and cubins alike, without trusting any offset in them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gridtune {

struct ElfSection {
  std::string_view name;
  std::string_view bytes;  ///< empty if the section takes no room in the file
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;  ///< in memory
  std::uint64_t alignment = 0;
};

struct ElfSymbol {
  std::string_view name;
  std::uint64_t address = 0;
  std::string_view section;
  std::uint16_t section_index = 0;  ///< SHN_UNDEF if it is defined elsewhere
  std::uint64_t size = 0;
  std::uint8_t type = 0;     ///< STT_FUNC, STT_OBJECT...
  std::uint8_t binding = 0;  ///< STB_LOCAL, STB_GLOBAL...
  std::uint8_t other = 0;
};

struct ElfRelocation {
  std::uint64_t offset = 0;
  std::uint32_t type = 0;
  std::uint32_t symbol = 0;  ///< an index, as yet unchecked
  std::int64_t addend = 0;
};

/// Empty unless the section is of type SHT_REL or SHT_RELA.
std::vector<ElfRelocation> relocations_in(const ElfSection& section);

/// Reads an image in place. The bytes must outlive it, and may go on past the image's end.
class ElfImage {
 public:
  /// Throws an `Error` that ends a sentence about the file, such as "is truncated".
  explicit ElfImage(std::string_view bytes);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::uint16_t type() const { return type_; }
  [[nodiscard]] std::uint16_t machine() const { return machine_; }
  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }
  /// Returns null if there is no such section.
  [[nodiscard]] const ElfSection* section(std::string_view name) const;
  /// The functions that are defined in the table of this type: SHT_SYMTAB or SHT_DYNSYM.
  [[nodiscard]] std::vector<ElfSymbol> functions(std::uint32_t table_type) const;
  [[nodiscard]] std::vector<ElfSymbol> variables() const;
  /// The whole table of this type, by index.
  [[nodiscard]] std::vector<ElfSymbol> symbols(std::uint32_t table_type) const;

 private:
  [[nodiscard]] std::vector<ElfSymbol> defined(std::uint32_t table_type,
                                               unsigned symbol_type) const;

  std::string_view bytes_;
  std::uint16_t type_ = 0;
  std::uint16_t machine_ = 0;
  std::vector<ElfSection> sections_;
};

}  // namespace gridtune
