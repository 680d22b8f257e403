#include "client/formats/elf/elf_image.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

bool fits(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (!fits(bytes, offset, size)) {
    throw Error("is truncated after {} bytes; build or copy it again", bytes.size());
  }
  return bytes.substr(offset, size);
}

/// Reads by copying, since an embedded image need not be aligned.
template <class T>
std::vector<T> read_array(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  if (count == 0) {
    return {};
  }
  const std::string_view source = slice(bytes, offset, count * sizeof(T));
  std::vector<T> values(count);
  std::memcpy(values.data(), source.data(), source.size());
  return values;
}

template <class T>
std::vector<T> read_all(std::string_view bytes) {
  return read_array<T>(bytes, 0, bytes.size() / sizeof(T));
}

std::string_view contents(std::string_view bytes, const Elf64_Shdr& section) {
  if (section.sh_type < SHT_LOPROC) {
    return section.sh_type == SHT_NOBITS ? "" : slice(bytes, section.sh_offset, section.sh_size);
  }
  // A relocatable cubin's global, local, shared and reserved shared memory take no room either.
  constexpr std::array<std::uint32_t, 4> memory_types{0x07, 0x09, 0x0a, 0x15};
  const bool stored = std::ranges::count(memory_types, section.sh_type - SHT_LOPROC) == 0 &&
                      fits(bytes, section.sh_offset, section.sh_size);
  return stored ? bytes.substr(section.sh_offset, section.sh_size) : "";
}

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(std::min<std::uint64_t>(offset, table.size()));
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

ElfImage::ElfImage(std::string_view bytes) : bytes_(bytes) {
  if (!bytes.starts_with(ELFMAG)) {
    throw Error("is not a shared library; build a plugin with gridtune_add_plugin()");
  }
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(bytes, 0, 1).front();
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("is not a 64-bit little-endian library; build it again for this machine");
  }
  type_ = header.e_type;
  machine_ = header.e_machine;

  // The loader maps segments unchecked, and touching one past the file's end raises SIGBUS.
  for (const auto& segment : read_array<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum)) {
    if (segment.p_type == PT_LOAD) {
      slice(bytes, segment.p_offset, segment.p_filesz);
    }
  }

  const auto headers = read_array<Elf64_Shdr>(bytes, header.e_shoff, header.e_shnum);
  const std::string_view names =
      header.e_shstrndx < headers.size() ? contents(bytes, headers[header.e_shstrndx]) : "";
  for (const Elf64_Shdr& section : headers) {
    sections_.push_back({string_at(names, section.sh_name), contents(bytes, section),
                         section.sh_type, section.sh_link, section.sh_info, section.sh_flags,
                         section.sh_addr, section.sh_size, section.sh_addralign});
  }
}

const ElfSection* ElfImage::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found != sections_.end() ? &*found : nullptr;
}

std::vector<ElfSymbol> ElfImage::functions(std::uint32_t table_type) const {
  return defined(table_type, STT_FUNC);
}

std::vector<ElfSymbol> ElfImage::variables() const { return defined(SHT_SYMTAB, STT_OBJECT); }

std::vector<ElfSymbol> ElfImage::defined(std::uint32_t table_type, unsigned symbol_type) const {
  std::vector<ElfSymbol> found = symbols(table_type);
  std::erase_if(found, [symbol_type](const ElfSymbol& symbol) {
    return symbol.type != symbol_type || symbol.section_index == SHN_UNDEF;
  });
  return found;
}

std::vector<ElfSymbol> ElfImage::symbols(std::uint32_t table_type) const {
  std::vector<ElfSymbol> found;
  const auto table = std::ranges::find(sections_, table_type, &ElfSection::type);
  if (table == sections_.end() || table->link >= sections_.size()) {
    return found;
  }
  for (const Elf64_Sym& symbol : read_all<Elf64_Sym>(table->bytes)) {
    found.push_back({string_at(sections_[table->link].bytes, symbol.st_name), symbol.st_value,
                     symbol.st_shndx < sections_.size() ? sections_[symbol.st_shndx].name : "",
                     symbol.st_shndx, symbol.st_size,
                     static_cast<std::uint8_t>(ELF64_ST_TYPE(symbol.st_info)),
                     static_cast<std::uint8_t>(ELF64_ST_BIND(symbol.st_info)), symbol.st_other});
  }
  return found;
}

std::vector<ElfRelocation> relocations_in(const ElfSection& section) {
  std::vector<ElfRelocation> found;
  const auto add = [&found](const auto& entry, std::int64_t addend) {
    found.push_back({entry.r_offset, static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info)),
                     static_cast<std::uint32_t>(ELF64_R_SYM(entry.r_info)), addend});
  };
  if (section.type == SHT_REL) {
    for (const Elf64_Rel& entry : read_all<Elf64_Rel>(section.bytes)) {
      add(entry, 0);
    }
  } else if (section.type == SHT_RELA) {
    for (const Elf64_Rela& entry : read_all<Elf64_Rela>(section.bytes)) {
      add(entry, entry.r_addend);
    }
  }
  return found;
}

}  // namespace gridtune
