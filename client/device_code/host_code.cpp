#include "client/device_code/host_code.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "client/device_code/code_graph.hpp"
#include "client/device_code/digest.hpp"

namespace gridtune {
namespace {

bool is_host_code(const ElfSection& section) { return (section.flags & SHF_EXECINSTR) != 0; }

bool is_data(const ElfSection& section) {
  return section.name.starts_with(".rodata") || section.name.starts_with(".data") ||
         section.name == ".tdata";
}

bool holds(const ElfSection& section, std::uint64_t address) {
  return address - section.address < section.bytes.size();
}

/// An instruction "lea register, [rip + offset]".
struct AddressLoad {
  std::uint64_t at;
  std::uint64_t target;
};

std::vector<AddressLoad> address_loads(const ElfSection& code) {
  constexpr std::size_t length = 7;
  const auto byte = [&code](std::size_t at) { return static_cast<std::uint8_t>(code.bytes[at]); };
  std::vector<AddressLoad> loads;
  for (std::size_t at = 0; at + length <= code.bytes.size(); ++at) {
    if ((byte(at) & 0xfb) == 0x48 && byte(at + 1) == 0x8d && (byte(at + 2) & 0xc7) == 0x05) {
      std::int32_t offset = 0;
      std::memcpy(&offset, code.bytes.data() + at + 3, sizeof offset);
      loads.push_back({at, code.address + at + length + static_cast<std::uint64_t>(offset)});
    }
  }
  return loads;
}

/// nvcc's module ids begin with "_", eight hex digits of a hash of the source's path, and "_".
void blank_module_ids(std::string& bytes) {
  constexpr std::size_t digits = 8;
  for (const std::string_view prefix : {"_GLOBAL__N_", "_INTERNAL", "__nv_static_"}) {
    for (std::size_t at = 0; (at = bytes.find(prefix, at)) != std::string::npos;) {
      at += prefix.size();
      const std::size_t start = bytes.find_first_not_of('_', bytes.find('_', at));
      if (start != std::string::npos && start + digits < bytes.size() &&
          bytes.find_first_not_of("0123456789abcdef", start) == start + digits) {
        bytes.replace(start, digits, digits, '0');
      }
    }
  }
}

void blank_all(std::string& bytes, const std::string& text) {
  for (std::size_t at = 0; (at = bytes.find(text, at)) != std::string::npos; at += text.size()) {
    bytes.replace(at, text.size(), text.size(), '0');
  }
}

}  // namespace

StubNames names_from_symbols(const ElfImage& library, const std::set<std::uint64_t>& stubs,
                             const std::set<std::string>& kernels) {
  StubNames names;
  for (const std::uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    for (const ElfSymbol& symbol : library.functions(table)) {
      if (stubs.contains(symbol.address) && kernels.contains(source_name(symbol.name))) {
        names[symbol.address].insert(source_name(symbol.name));
      }
    }
  }
  return names;
}

StubNames names_from_registration(const ElfImage& library, const std::set<std::uint64_t>& stubs,
                                  const std::set<std::string>& kernels) {
  // The name and the stub are arguments of one call, which takes about this many bytes to set up.
  constexpr std::uint64_t max_distance = 48;
  StubNames names;
  const ElfSection* code = library.section(".text");
  const ElfSection* strings = library.section(".rodata");
  if (library.machine() != EM_X86_64 || code == nullptr || strings == nullptr) {
    return names;
  }
  const std::vector<AddressLoad> loads = address_loads(*code);
  for (std::size_t i = 0; i < loads.size(); ++i) {
    if (!stubs.contains(loads[i].target)) {
      continue;
    }
    std::map<std::uint64_t, std::string> by_distance;
    for (std::size_t j = i - std::min<std::size_t>(i, 2); j <= i + 2 && j < loads.size(); ++j) {
      const std::uint64_t distance = loads[std::max(i, j)].at - loads[std::min(i, j)].at;
      if (distance <= max_distance && holds(*strings, loads[j].target)) {
        const std::string_view rest = strings->bytes.substr(loads[j].target - strings->address);
        if (std::string name = source_name(rest.substr(0, rest.find('\0')));
            kernels.contains(name)) {
          by_distance.emplace(distance, std::move(name));
        }
      }
    }
    if (!by_distance.empty()) {
      names[loads[i].target].insert(by_distance.begin()->second);
    }
  }
  return names;
}

std::uint64_t hash_host_code(const ElfImage& library, const std::set<std::string>& left_out) {
  const std::vector<ElfSymbol> imports = library.symbols(SHT_DYNSYM);
  // This section is left out: its pointers move whenever a fat binary's size changes.
  const ElfSection* wrappers = library.section(".nvFatBinSegment");
  Digest digest;
  for (const ElfSection& section : library.sections()) {
    if (is_host_code(section)) {
      digest.add(section.bytes);
    } else if (is_data(section)) {
      std::string bytes{section.bytes};
      blank_module_ids(bytes);
      for (const std::string& text : left_out) {
        blank_all(bytes, text);
      }
      digest.add(bytes);
    } else if ((section.flags & SHF_ALLOC) != 0) {
      // Relocations count too: a call of sin and a call of cos differ only in the imported name.
      for (const ElfRelocation& entry : relocations_in(section)) {
        if (entry.symbol < imports.size() &&
            (wrappers == nullptr || !holds(*wrappers, entry.offset))) {
          std::string name{imports[entry.symbol].name};
          blank_module_ids(name);
          digest.add(entry.offset, entry.type, entry.addend, name);
        }
      }
    }
  }
  return digest.value();
}

}  // namespace gridtune
