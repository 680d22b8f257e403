#include "tests/client/ptx/rewrite/emulator_memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "client/model/error.hpp"
#include "client/model/keys/rewrite.hpp"

namespace gridtune::test::emulator {
namespace {

std::uint64_t respaced(std::uint64_t address, unsigned from_bits, unsigned to_bits) {
  const std::uint64_t offset = address & ((std::uint64_t{1} << from_bits) - 1);
  if (address >> from_bits >= 4096 || offset >> to_bits != 0) {
    throw Error("{:#x} is not the address of a constant", address);
  }
  return (address >> from_bits << to_bits) + offset;
}

std::string initial_bytes(const ptx::Variable& variable, std::string_view declaration) {
  std::string bytes;
  for (std::size_t at = declaration.find('='); at != std::string_view::npos;
       at = declaration.find(',', at + 1)) {
    const char* const element = &declaration[declaration.find_first_not_of("=,{ \t\n", at)];
    const std::uint64_t value = std::strtoull(element, nullptr, 0);
    bytes.append(reinterpret_cast<const char*>(&value), variable.type.bits / 8);
  }
  bytes.resize(std::max<std::uint64_t>(variable.bytes, bytes.size()));
  return bytes;
}

}  // namespace

std::uint64_t AddressSpace::allocate(std::uint64_t bytes, std::uint32_t alignment) {
  const std::uint64_t address = ((allocations_.size() + 1) << spacing_bits_) + alignment;
  allocations_.push_back({address, bytes, bytes_.size()});
  bytes_.resize(bytes_.size() + bytes);
  return address;
}

std::uint8_t* AddressSpace::at(std::uint64_t address, std::uint64_t bytes,
                               std::uint64_t alignment) {
  if (address % alignment != 0) {
    throw Error("an access of {} bytes at {:#x} is misaligned", bytes, address);
  }
  if (const std::uint64_t index = (address >> spacing_bits_) - 1; index < allocations_.size()) {
    const Allocation& found = allocations_[index];
    if (address >= found.address && address - found.address + bytes <= found.length) {
      return bytes_.data() + found.first_byte + (address - found.address);
    }
  }
  throw Error("an access of {} bytes at {:#x} is out of bounds", bytes, address);
}

std::uint64_t constant_address(std::uint64_t global) {
  return respaced(global, AddressSpace::global_spacing_bits, AddressSpace::window_spacing_bits);
}

std::uint64_t global_address(std::uint64_t constant) {
  return respaced(constant, AddressSpace::window_spacing_bits, AddressSpace::global_spacing_bits);
}

Symbols load_variables(const ptx::Module& module, AddressSpace& global, const Symbols& program) {
  constexpr std::size_t address_bytes = sizeof(std::uint64_t);
  Symbols symbols;
  for (const ptx::Statement& statement : module.statements) {
    if (statement.kind != ptx::Statement::Kind::variable) {
      continue;
    }
    const ptx::Variable& variable = module.variables[statement.index];
    if (variable.space != ptx::Space::global && variable.space != ptx::Space::constant) {
      continue;
    }
    std::string bytes = initial_bytes(variable, statement.text);
    if (bytes.find(variable_mark) == address_bytes) {
      const std::string name{&bytes[address_bytes + variable_mark.size()]};
      std::memcpy(bytes.data(), &program.at(name), address_bytes);
    }
    const std::uint64_t address = global.allocate(
        bytes.size(), std::max<std::uint32_t>(variable.alignment, variable.type.bits / 8));
    std::memcpy(global.at(address, bytes.size()), bytes.data(), bytes.size());
    symbols.emplace(variable.name, address);
  }
  return symbols;
}

}  // namespace gridtune::test::emulator
