#include "client/ptx/binaries/binary_file.hpp"

#include <ar.h>
#include <elf.h>

#include <algorithm>
#include <charconv>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"

namespace gridtune::ptx {
namespace {

using Visit = std::function<void(const DeviceModule&)>;

const FatBinaryEntry* newest_entry(std::span<const FatBinaryEntry> entries) {
  const auto newest = std::ranges::max_element(entries, {}, [](const FatBinaryEntry& entry) {
    return std::pair{entry.kind == CodeKind::cubin, number_of(entry)};
  });
  return entry_for(entries, number_of(*newest));
}

void visit_fat_binaries(std::string_view bytes, std::optional<unsigned> architecture,
                        const Visit& visit) {
  const FatBinaries all = read_fat_binaries(bytes);
  if (!all.unread.empty()) {
    throw Error("has a fat binary that is damaged, or of a newer kind than gridtune knows");
  }
  for (std::span rest{all.entries}; !rest.empty();) {
    const std::span entries{rest.begin(), std::ranges::upper_bound(rest, rest.front().binary, {},
                                                                   &FatBinaryEntry::binary)};
    rest = rest.subspan(entries.size());
    const FatBinaryEntry* fitting = architecture ? entry_for(entries, *architecture) : nullptr;
    const FatBinaryEntry* entry = fitting != nullptr ? fitting : newest_entry(entries);
    if (entry != nullptr && entry->kind == CodeKind::ptx) {
      visit({.ptx = {{unpack(*entry)}}, .fits = entry == fitting});
    } else if (entry != nullptr) {
      const std::string cubin = unpack(*entry);
      visit({ptx_of_cubin(cubin, entries, entry), kernels_of_cubin(cubin), entry == fitting});
    }
  }
}

void visit_elf(std::string_view file, std::optional<unsigned> architecture, const Visit& visit) {
  const ElfImage image{file};
  if (image.machine() == EM_CUDA) {
    visit({ptx_of_cubin(file, {}, nullptr), kernels_of_cubin(file)});
    return;
  }
  // With -rdc, the PTX is beside the objects' code, and not beside the cubin that links them.
  for (const std::string_view name : {relocatable_fat_binary_section, fat_binary_section}) {
    if (const ElfSection* section = image.section(name)) {
      visit_fat_binaries(section->bytes, architecture, visit);
    }
  }
}

void visit_archive(std::string_view members, std::optional<unsigned> architecture,
                   const Visit& visit) {
  while (!members.empty()) {
    const std::string_view digits =
        members.substr(std::min(offsetof(ar_hdr, ar_size), members.size()), sizeof ar_hdr::ar_size);
    std::size_t size = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), size).ec != std::errc{} ||
        members.size() < sizeof(ar_hdr) + size) {
      throw Error("is truncated");
    }
    if (const std::string_view member = members.substr(sizeof(ar_hdr), size);
        member.starts_with(ELFMAG)) {
      visit_elf(member, architecture, visit);
    }
    members.remove_prefix(std::min(members.size(), sizeof(ar_hdr) + size + (size % 2)));
  }
}

}  // namespace

bool is_binary(std::string_view file) {
  return file.starts_with(ELFMAG) || file.starts_with(ARMAG) || file.starts_with(fat_binary_magic);
}

void for_each_module(std::string_view file, std::optional<unsigned> architecture,
                     const Visit& visit) {
  if (file.starts_with(ARMAG)) {
    visit_archive(file.substr(SARMAG), architecture, visit);
  } else if (file.starts_with(ELFMAG)) {
    visit_elf(file, architecture, visit);
  } else {
    visit_fat_binaries(file, architecture, visit);
  }
}

}  // namespace gridtune::ptx
