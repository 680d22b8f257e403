// What the emulator's instructions compute. Operands may have garbage above the bits of their type.
#pragma once

#include <cstdint>

#include "tests/client/ptx/rewrite/emulator_program.hpp"

namespace gridtune::test::emulator {

/// The operands after the destination.
struct Sources {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
  std::uint64_t d = 0;
};

/// The bits of that type, with its sign or with zeros above them.
std::uint64_t extended(std::uint64_t value, ptx::Type type);

/// For the operations up to `Operation::cvt`.
std::uint64_t compute(const Step& step, const Sources& sources, std::uint64_t& carry);
bool compare(Mode mode, ptx::Type type, std::uint64_t a, std::uint64_t b);
/// What an atomic, or a logical operation, makes of `old`.
std::uint64_t combine(Mode mode, ptx::Type type, std::uint64_t old, const Sources& sources);

}  // namespace gridtune::test::emulator
