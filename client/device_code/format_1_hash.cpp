#include "client/device_code/format_1_hash.hpp"

#include <elf.h>

#include <algorithm>
#include <optional>

#include "client/model/error.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

constexpr std::string_view code_prefix = ".text.";
constexpr std::string_view bank_prefix = ".nv.constant";
/// This bank holds a kernel's parameters, so kernels have one and device functions do not.
constexpr std::string_view parameter_bank_prefix = ".nv.constant0.";

/// The function that a section belongs to: empty for the module's data, none for all that does
/// not affect what a kernel computes, such as symbol tables and line numbers.
std::optional<std::string_view> owner_of(std::string_view section) {
  if (section.starts_with(code_prefix)) {
    return section.substr(code_prefix.size());
  }
  if (section.starts_with(bank_prefix)) {
    const std::size_t dot = section.find('.', bank_prefix.size());
    return dot == std::string_view::npos ? "" : section.substr(dot + 1);
  }
  return section == ".nv.global.init" ? std::optional<std::string_view>{""} : std::nullopt;
}

/// The hashes are sorted first, since the order of sections changes with the other kernels.
std::uint64_t combine(std::vector<std::uint64_t> hashes) {
  std::ranges::sort(hashes);
  return hash_bytes(
      {reinterpret_cast<const char*>(hashes.data()), hashes.size() * sizeof(std::uint64_t)});
}

/// Finds the uncompressed cubins by searching for ELF headers.
std::vector<ElfImage> find_cubins(std::string_view fat_binary) {
  std::vector<ElfImage> cubins;
  for (std::size_t at = fat_binary.find(ELFMAG); at != std::string_view::npos;
       at = fat_binary.find(ELFMAG, at + 1)) {
    try {
      if (ElfImage image{fat_binary.substr(at)}; image.machine() == EM_CUDA) {
        cubins.push_back(std::move(image));
      }
    } catch (const Error&) {
      continue;  // Compressed data happened to contain ELF's magic number.
    }
  }
  return cubins;
}

}  // namespace

Format1Hash::Format1Hash(const ElfImage& library) : container_(library.bytes()) {
  for (const std::uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    for (const ElfSymbol& symbol : library.functions(table)) {
      host_symbols_.emplace(symbol.address, symbol.name);
    }
  }
  if (const ElfSection* fat_binary = library.section(".nv_fatbin")) {
    container_ = fat_binary->bytes;
    for (const ElfImage& cubin : find_cubins(container_)) {
      add_kernels(cubin);
    }
  }
}

void Format1Hash::add_kernels(const ElfImage& cubin) {
  std::map<std::string_view, std::vector<std::uint64_t>> own;
  for (const ElfSection& section : cubin.sections()) {
    if (section.name.starts_with(parameter_bank_prefix)) {
      own.try_emplace(section.name.substr(parameter_bank_prefix.size()));
    }
  }
  std::vector<std::uint64_t> shared;
  for (const ElfSection& section : cubin.sections()) {
    if (const auto owner = owner_of(section.name)) {
      const auto kernel = own.find(*owner);
      (kernel != own.end() ? kernel->second : shared)
          .push_back(hash_bytes(section.type < SHT_LOPROC ? section.bytes : ""));
    }
  }
  for (auto& [symbol, hashes] : own) {
    hashes.push_back(combine(shared));
    // A kernel with internal linkage is mangled differently on the host and on the device.
    kernels_.push_back({demangled(symbol), combine(hashes)});
  }
}

std::vector<std::uint64_t> Format1Hash::hashes_of(std::uint64_t stub) const {
  std::vector<std::string> names;
  for (auto [symbol, end] = host_symbols_.equal_range(stub); symbol != end; ++symbol) {
    names.push_back(demangled(symbol->second));
  }
  std::vector<std::uint64_t> hashes;
  for (const Kernel& kernel : kernels_) {
    if (std::ranges::find(names, kernel.name) != names.end()) {
      hashes.push_back(kernel.hash);
    }
  }
  return hashes;
}

std::uint64_t Format1Hash::hash(std::span<const std::uint64_t> stubs) const {
  std::vector<std::uint64_t> hashes;
  for (const std::uint64_t stub : stubs) {
    const std::vector<std::uint64_t> found = hashes_of(stub);
    if (found.empty()) {
      hashes.resize(kernels_.size());
      std::ranges::transform(kernels_, hashes.begin(), &Kernel::hash);
      break;
    }
    hashes.push_back(combine(found));
  }
  return hashes.empty() ? hash_bytes(container_) : combine(hashes);
}

std::uint32_t Format1Hash::coverage(std::span<const KernelBuild> builds) const {
  if (std::ranges::any_of(builds, &KernelBuild::has_cluster_dimensions)) {
    return 0;
  }
  std::uint32_t oldest_ptx = UINT32_MAX;
  std::map<std::uint32_t, std::uint32_t> oldest_cubins;  // by major compute capability
  std::set<std::uint32_t> missed;
  for (const KernelBuild& build : builds) {
    const std::uint32_t major = build.architecture / 10;
    if (build.kind == CodeKind::ptx) {
      oldest_ptx = std::min(oldest_ptx, build.architecture);
    } else if (!build.is_relocatable) {
      std::uint32_t& oldest = oldest_cubins.try_emplace(major, UINT32_MAX).first->second;
      oldest = std::min(oldest, build.architecture);
      // Where the hash finds no kernel at all, it is that of the whole fat binary.
      if (build.is_compressed && !kernels_.empty()) {
        missed.insert(major);
      }
    }
  }
  std::uint32_t bits = 0;
  for (const auto& [major, oldest] : oldest_cubins) {
    // Beside a cubin for 8.6, say, a GPU of 8.0 runs older PTX.
    const bool may_run_ptx = oldest % 10 != 0 && oldest_ptx < oldest;
    if (major < 32 && !may_run_ptx && !missed.contains(major)) {
      bits |= 1U << major;
    }
  }
  return bits;
}

}  // namespace gridtune
