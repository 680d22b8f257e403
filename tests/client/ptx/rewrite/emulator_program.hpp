// A kernel and the functions that it calls, decoded once for the emulator. Each function has one
// set of registers and local variables in a thread, so there is no recursion.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tests/client/ptx/rewrite/emulator_memory.hpp"

namespace gridtune::test::emulator {

// clang-format off
enum class Operation : std::uint8_t {
  // These compute one register from their other operands.
  mov, add, addc, sub, mul, mad, fma, div, rem, neg, abs, min, max, bit_and, bit_or, bit_xor,
  bit_not, shl, shr, shf, popc, clz, brev, bfind, bfe, bfi, prmt, selp, cvt,
  // The others.
  setp, pack, unpack, cvta, load, store, atomic, reduce, fence, branch, branch_indexed, call, print,
  ret, exit, trap, barrier, warp_barrier, shuffle, vote
};

/// The modifier that chooses among an instruction's operations.
enum class Mode : std::uint8_t {
  none, lo, hi, wide, eq, ne, lt, le, gt, ge, bit_and, bit_or, bit_xor, add, min, max, inc, exch,
  cas, up, down, bfly, idx, any, all, ballot, popc, to, shiftamt, left, right
};
// clang-format on

/// A thread's first registers. Each of the first four has one for x, y and z.
namespace special {
inline constexpr std::uint32_t tid = 0;
inline constexpr std::uint32_t ntid = 3;
inline constexpr std::uint32_t ctaid = 6;
inline constexpr std::uint32_t nctaid = 9;
inline constexpr std::uint32_t laneid = 12;
inline constexpr std::uint32_t dynamic_smem_size = 13;
inline constexpr std::uint32_t carry = 14;
inline constexpr std::uint32_t zero = 15;
inline constexpr std::uint32_t sink = 16;
inline constexpr std::uint32_t count = 17;
}  // namespace special

/// An operand is a register plus a constant. A label is the index of a step.
struct Value {
  std::uint32_t slot = special::zero;
  std::uint64_t constant = 0;
  std::uint64_t mask = UINT64_MAX;  ///< the bits that the register has
  bool is_negated = false;
};

/// What a call copies between the parameters of the caller and the callee.
struct Copy {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::uint64_t bytes = 0;
};

struct Step {
  Operation operation = Operation::trap;
  Mode mode = Mode::none;
  Mode combination = Mode::none;  ///< of setp with its last operand
  ptx::Type type;
  ptx::Type source_type;  ///< of cvt
  ptx::Space space = ptx::Space::generic;
  std::uint32_t elements = 1;  ///< of a vector
  bool sets_carry = false;
  bool saturates = false;
  bool may_spin = false;  ///< it is atomic or volatile, so other threads get a turn after it
  Value guard{.constant = 1};
  Value second_result{.slot = special::sink};  ///< after a bar
  std::vector<Value> operands;                 ///< the others, in the order of the text
  std::vector<Copy> arguments;
  std::vector<Copy> results;
  std::string_view opcode;
  std::uint32_t line = 0;
};

struct Program {
  std::vector<Step> steps;  ///< the kernel's come first
  std::uint32_t registers = special::count;
  AddressSpace local{AddressSpace::window_spacing_bits};  ///< which holds all parameters too
  AddressSpace shared{AddressSpace::window_spacing_bits};
  std::vector<std::uint64_t> parameters;  ///< the addresses of the kernel's
};

/// Throws on any opcode, modifier or name that the emulator lacks.
Program decode(const ptx::Module& module, const ptx::Function& kernel, const Symbols& symbols,
               std::uint32_t dynamic_shared_bytes);

}  // namespace gridtune::test::emulator
