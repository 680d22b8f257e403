#include "elf_image.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "error.hpp"

namespace gridtune::worker {
namespace {

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error("is truncated after {} bytes; build or copy it again", bytes.size());
  }
  return bytes.substr(offset, size);
}

/// By copy, since an embedded image need not be aligned.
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
  const auto contents = [bytes](const Elf64_Shdr& section) {
    // Cubins have section types of their own that, like SHT_NOBITS, take no room.
    const bool stored = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC;
    return stored ? slice(bytes, section.sh_offset, section.sh_size) : std::string_view{};
  };
  const std::string_view names =
      header.e_shstrndx < headers.size() ? contents(headers[header.e_shstrndx]) : "";
  for (const Elf64_Shdr& section : headers) {
    sections_.push_back(
        {string_at(names, section.sh_name), contents(section), section.sh_type, section.sh_link});
  }
}

const ElfSection* ElfImage::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found != sections_.end() ? &*found : nullptr;
}

std::vector<ElfSymbol> ElfImage::functions(std::uint32_t table_type) const {
  return symbols(table_type, STT_FUNC);
}

std::vector<ElfSymbol> ElfImage::variables() const { return symbols(SHT_SYMTAB, STT_OBJECT); }

std::vector<ElfSymbol> ElfImage::symbols(std::uint32_t table_type, unsigned symbol_type) const {
  std::vector<ElfSymbol> found;
  for (const ElfSection& table : sections_) {
    if (table.type != table_type || table.link >= sections_.size()) {
      continue;
    }
    const std::uint64_t count = table.bytes.size() / sizeof(Elf64_Sym);
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(table.bytes, 0, count)) {
      if (ELF64_ST_TYPE(symbol.st_info) == symbol_type && symbol.st_shndx != SHN_UNDEF) {
        found.push_back(
            {string_at(sections_[table.link].bytes, symbol.st_name), symbol.st_value,
             symbol.st_shndx < sections_.size() ? sections_[symbol.st_shndx].name : ""});
      }
    }
  }
  return found;
}

}  // namespace gridtune::worker
