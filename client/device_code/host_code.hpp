// What the hashes need from the host's side of a plugin.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "client/formats/elf/elf_image.hpp"

namespace gridtune {

/// Kernels' names by the addresses of their host stubs in the library.
using StubNames = std::map<std::uint64_t, std::set<std::string>>;

/// Looks `stubs` up in the symbol tables, and keeps the names that are among `kernels`.
StubNames names_from_symbols(const ElfImage& library, const std::set<std::uint64_t>& stubs,
                             const std::set<std::string>& kernels);

/// Guesses the names in a stripped library, from the code that registers each stub with the CUDA
/// runtime. Only x86-64 code is understood.
StubNames names_from_registration(const ElfImage& library, const std::set<std::uint64_t>& stubs,
                                  const std::set<std::string>& kernels);

/// Hashes the library's machine code and data, without its device code, its debugging information,
/// the hashes of paths that nvcc puts in names, and the strings in `left_out`.
std::uint64_t hash_host_code(const ElfImage& library, const std::set<std::string>& left_out);

}  // namespace gridtune
