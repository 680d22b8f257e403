#include "client/device_code/kernel_variables.hpp"

#include <elf.h>

#include <algorithm>

#include "client/device_code/device_code.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

/// The bank of a module's `__constant__` variables.
constexpr std::string_view constant_section = ".nv.constant3";

/// Returns the cubin's `__constant__` variables, or nothing if the kernel is not in this cubin.
std::optional<HostFilledVariables> constants_beside(const std::string& kernel,
                                                    std::string_view cubin) {
  const ElfImage image{cubin};
  if (image.section(".text." + kernel) == nullptr) {
    return std::nullopt;
  }
  HostFilledVariables found;
  for (const ElfSymbol& symbol : image.symbols(SHT_SYMTAB)) {
    if (symbol.section == constant_section && symbol.size != 0) {
      found.push_back({.symbol = std::string{symbol.name}, .is_constant = true, .is_read = false});
    }
  }
  return found;
}

}  // namespace

HostFilledVariables variables_of(const std::string& kernel, const std::string& ptx,
                                 std::string_view cubin) {
  const auto guess = [&] {
    return constants_beside(kernel, cubin).value_or(HostFilledVariables{});
  };
  try {
    return ptx.empty() ? guess() : variables_in_ptx({&ptx, 1})[kernel];
  } catch (const Error&) {
    return ptx.empty() ? HostFilledVariables{} : variables_of(kernel, "", cubin);
  }
}

LibraryVariables::LibraryVariables(const ElfImage& library, std::uint32_t architecture) {
  if (const ElfSection* section = library.section(fat_binary_section)) {
    for (const FatBinaryEntry& entry : read_fat_binaries(section->bytes).entries) {
      if (entry.kind == CodeKind::ptx) {
        programs_.push_back({.entries = {entry}});
      } else if (entry.kind == CodeKind::cubin &&
                 architecture_of(entry) / 10 == architecture / 10) {
        cubins_.push_back(entry);
      }
    }
  }
  if (const ElfSection* section = library.section(relocatable_fat_binary_section)) {
    add_relocatable(read_fat_binaries(section->bytes).entries);
  }
  std::ranges::stable_sort(programs_, {}, [architecture](const Program& program) {
    const std::int64_t own = architecture_of(program.entries.front());
    return std::pair{own > architecture, std::abs(own - architecture)};
  });
}

void LibraryVariables::add_relocatable(const std::vector<FatBinaryEntry>& entries) {
  std::map<std::pair<CodeKind, std::string>, std::vector<FatBinaryEntry>> groups;
  std::size_t modules = 0;
  for (const FatBinaryEntry& entry : entries) {
    std::vector<FatBinaryEntry>& group = groups[{entry.kind, entry.architecture}];
    group.push_back(entry);
    modules = std::max(modules, group.size());
  }
  for (const auto& [key, group] : groups) {
    if (key.first == CodeKind::ptx) {
      programs_.push_back({group, group.size() < modules ? OtherCode::linked : OtherCode::none});
    }
  }
}

std::optional<HostFilledVariables> LibraryVariables::Program::find(const std::string& kernel) try {
  while (texts.size() < entries.size()) {
    texts.push_back(unpack(entries[texts.size()]));
  }
  const std::string definition = ".entry " + kernel + "(";
  if (std::ranges::none_of(texts, [&](const std::string& text) {
        return text.find(definition) != std::string::npos;
      })) {
    return std::nullopt;
  }
  if (!variables) {
    variables = variables_in_ptx(texts, other_code);
  }
  return (*variables)[kernel];
} catch (const Error&) {
  return std::nullopt;
}

HostFilledVariables LibraryVariables::find(const std::string& kernel) {
  for (Program& program : programs_) {
    if (auto found = program.find(kernel)) {
      return std::move(*found);
    }
  }
  for (const FatBinaryEntry& entry : cubins_) {
    try {
      if (auto found = constants_beside(kernel, unpack(entry))) {
        return std::move(*found);
      }
    } catch (const Error&) {
      continue;  // The kernel may be in another cubin.
    }
  }
  return {};
}

const HostFilledVariables& LibraryVariables::of(const std::string& kernel) {
  if (!known_.contains(kernel)) {
    known_[kernel] = find(kernel);
  }
  return known_[kernel];
}

}  // namespace gridtune
