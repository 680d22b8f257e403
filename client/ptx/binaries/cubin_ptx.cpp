#include "client/ptx/binaries/cubin_ptx.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "client/formats/elf/elf_image.hpp"

namespace gridtune::ptx {
namespace {

/// It has the PTX's lines, each ended by a zero, with comments and line information blanked.
constexpr std::string_view ptx_section = ".nv_debug_ptx_txt";
constexpr std::uint8_t kernel_mark = 0x10;  // in a symbol's st_other

/// "a" for code that runs on one architecture only, "f" for code that runs on its family, or "".
std::string suffix_of(const FatBinaryEntry& entry) {
  return entry.architecture.substr(
      std::min(entry.architecture.find_first_of("af"), entry.architecture.size()));
}

bool runs_on(const FatBinaryEntry& entry, unsigned architecture) {
  const unsigned own = number_of(entry);
  const std::string suffix = suffix_of(entry);
  if (suffix == "a") {
    return own == architecture;
  }
  const bool is_portable = entry.kind == CodeKind::ptx && suffix.empty();
  return own <= architecture && (is_portable || own / 10 == architecture / 10);
}

/// The architecture of the PTX that a cubin was compiled from. Up to CUDA 12 it is in the header's
/// flags, and from then on in a note, after that note's name and version.
unsigned virtual_architecture(const ElfImage& cubin) {
  constexpr std::size_t offset_in_note = 26;
  for (const char* name : {".note.nv.cuinfo", ".note.nv.cuver"}) {
    if (const ElfSection* note = cubin.section(name);
        note != nullptr && note->bytes.size() >= offset_in_note + 2) {
      std::uint16_t number = 0;
      std::memcpy(&number, &note->bytes[offset_in_note], sizeof number);
      return number;
    }
  }
  return static_cast<unsigned char>(cubin.bytes()[offsetof(Elf64_Ehdr, e_flags) + 2]);
}

}  // namespace

const FatBinaryEntry* entry_for(std::span<const FatBinaryEntry> entries, unsigned architecture) {
  const auto rank = [](const FatBinaryEntry& entry) {
    return std::tuple{entry.kind == CodeKind::cubin, number_of(entry), !suffix_of(entry).empty()};
  };
  const FatBinaryEntry* best = nullptr;
  for (const FatBinaryEntry& entry : entries) {
    if ((entry.kind == CodeKind::cubin || entry.kind == CodeKind::ptx) &&
        runs_on(entry, architecture) && (best == nullptr || rank(entry) > rank(*best))) {
      best = &entry;
    }
  }
  return best;
}

CubinPtx ptx_of_cubin(std::string_view cubin, std::span<const FatBinaryEntry> entries,
                      const FatBinaryEntry* loaded) {
  const bool is_compiled_now = loaded != nullptr && loaded->kind == CodeKind::ptx;
  const std::string wanted = is_compiled_now
                                 ? loaded->architecture
                                 : std::to_string(virtual_architecture(ElfImage{cubin})) +
                                       (loaded != nullptr ? suffix_of(*loaded) : "");
  CubinPtx found;
  std::string other;
  for (const FatBinaryEntry& entry : entries) {
    if (entry.kind == CodeKind::ptx && entry.architecture == wanted) {
      found.modules.push_back(unpack(entry));
    } else if (entry.kind == CodeKind::ptx) {
      other = entry.architecture;
    }
  }
  if (found.modules.empty()) {
    for (const ElfImage image{cubin}; const ElfSection& section : image.sections()) {
      if (section.name.starts_with(ptx_section)) {
        std::ranges::replace(found.modules.emplace_back(section.bytes), '\0', '\n');
      }
    }
  }
  found.problem = fmt::format(
      "{0}; build it with `-arch=sm_{1}` or `-gencode arch=compute_{1},code=[sm_{1},compute_{1}]`, "
      "or in CMake with the architecture {1} and no -real",
      other.empty()
          ? "its binary has no PTX for it"
          : fmt::format(
                "its PTX is for compute_{}, but its machine code was compiled from compute_{}",
                other, wanted),
      wanted);
  return found;
}

bool has_kernel(std::string_view ptx, std::string_view symbol) {
  constexpr std::string_view mark = ".entry";
  for (std::size_t at = 0; (at = ptx.find(mark, at)) != std::string_view::npos;) {
    at = std::min(ptx.find_first_not_of(" \t\r\n", at + mark.size()), ptx.size());
    if (ptx.substr(at, ptx.find_first_of("( \t\r\n{", at) - at) == symbol) {
      return true;
    }
  }
  return false;
}

std::vector<std::string> kernels_of_cubin(std::string_view cubin) {
  std::vector<std::string> kernels;
  for (const ElfSymbol& symbol : ElfImage{cubin}.functions(SHT_SYMTAB)) {
    if ((symbol.other & kernel_mark) != 0) {
      kernels.emplace_back(symbol.name);
    }
  }
  return kernels;
}

}  // namespace gridtune::ptx
