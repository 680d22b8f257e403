#include "client/compiler/machine_code.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

using MachineInstruction = std::array<std::uint64_t, 2>;

constexpr MachineInstruction all_but_signs{~(1ULL << 63U), ~0b1011'0000'0000ULL};
constexpr std::uint64_t opcode_bits = 0x1ff;
/// FMUL, FADD and FFMA; the same for doubles; and HADD2, HFMA2, HMUL2 and HFMA2.MMA.
constexpr std::array<std::uint64_t, 10> arithmetic{0x20, 0x21, 0x23, 0x28, 0x29,
                                                   0x2b, 0x30, 0x31, 0x32, 0x35};
/// With this register as its first source, such an instruction only moves a value.
constexpr std::uint64_t zero_register = 0xff00'0000;

/// Of the kernel, or of all functions if it is empty, and without their signs.
std::vector<MachineInstruction> instructions_in(std::string_view cubin,
                                                const std::string& kernel = "") {
  std::vector<MachineInstruction> all;
  const ElfImage image{cubin};
  for (const ElfSection& section : image.sections()) {
    if (kernel.empty() ? !section.name.starts_with(".text.") : section.name != ".text." + kernel) {
      continue;
    }
    MachineInstruction next{};
    for (std::size_t at = 0; at + sizeof next <= section.bytes.size(); at += sizeof next) {
      std::memcpy(next.data(), &section.bytes[at], sizeof next);
      all.push_back({next[0] & all_but_signs[0], next[1] & all_but_signs[1]});
    }
  }
  return all;
}

std::map<std::uint64_t, std::size_t> arithmetic_in(std::string_view cubin,
                                                   const std::string& kernel) {
  std::map<std::uint64_t, std::size_t> counts;
  for (const auto& [low, high] : instructions_in(cubin, kernel)) {
    if (std::ranges::count(arithmetic, low & opcode_bits) != 0 &&
        (low & zero_register) != zero_register) {
      ++counts[low & opcode_bits];
    }
  }
  return counts;
}

}  // namespace

bool has_same_code(std::string_view cubin, std::string_view other) {
  return instructions_in(cubin) == instructions_in(other);
}

bool has_same_arithmetic(std::string_view cubin, std::string_view other,
                         const std::string& kernel) try {
  return arithmetic_in(cubin, kernel) == arithmetic_in(other, kernel);
} catch (const Error&) {
  return false;
}

}  // namespace gridtune
