// The emulator's memory, and the loading of a module's variables into it.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/ptx/syntax/module.hpp"

namespace gridtune::test::emulator {

/// One state space. Its allocations lie far apart, so a stray access meets none of them.
class AddressSpace {
 public:
  /// Further apart than any 32-bit index reaches.
  static constexpr unsigned global_spacing_bits = 40;
  /// For the spaces whose addresses fit in 32 bits.
  static constexpr unsigned window_spacing_bits = 20;

  explicit AddressSpace(unsigned spacing_bits) : spacing_bits_(spacing_bits) {}

  /// The address is a multiple of `alignment`, but not of twice that. The bytes are zero.
  std::uint64_t allocate(std::uint64_t bytes, std::uint32_t alignment);
  /// Throws unless the bytes lie in one allocation, and the address is a multiple of `alignment`.
  std::uint8_t* at(std::uint64_t address, std::uint64_t bytes, std::uint64_t alignment = 1);
  /// The bytes of all allocations.
  std::span<std::uint8_t> contents() { return bytes_; }

 private:
  struct Allocation {
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    std::uint64_t first_byte = 0;
  };

  unsigned spacing_bits_;
  std::vector<Allocation> allocations_;
  std::vector<std::uint8_t> bytes_;
};

/// A constant lies in global memory, and has a second, short address in the constant space.
std::uint64_t constant_address(std::uint64_t global);
std::uint64_t global_address(std::uint64_t constant);

/// The global address of each global or constant variable.
using Symbols = std::map<std::string, std::uint64_t, std::less<>>;

/// Allocates and initialises a module's variables. Those of rewritten code that stand for one of
/// `program` get its address, as gridtune's loader gives it. A name in an initialiser counts as 0.
Symbols load_variables(const ptx::Module& module, AddressSpace& global,
                       const Symbols& program = {});

}  // namespace gridtune::test::emulator
