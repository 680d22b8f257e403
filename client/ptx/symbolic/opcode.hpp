// What an instruction does, as far as a proof needs to know.
#pragma once

#include <string_view>

#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

enum class Action : std::uint8_t {
  // Integer and predicate operations, whose values are followed.
  move,
  convert,
  add,
  subtract,
  multiply,
  multiply_add,
  negate,
  complement,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  divide,
  remainder,
  minimum,
  maximum,
  compare,
  select,

  compute,  ///< any other function of its operands
  load,
  store,
  atomic,
  warp,  ///< an exchange among the threads of a warp
  hint,
  branch,
  call,
  leave,  ///< ret
  exit,
  trap,
  other,  ///< it ends a proof
};

struct Opcode {
  Action action = Action::other;
  Type type;         ///< its first
  Type source_type;  ///< its last, which is that of the source in a conversion
  Space space = Space::generic;
  std::string_view mode;         ///< such as "lt", "wide" or "cas"
  std::string_view combination;  ///< of a comparison with another predicate: "and", "or" or "xor"
  std::string_view obstacle;     ///< why no proof holds for a kernel that has it
  bool is_commutative = false;
  bool reads_carry = false;
  bool writes_carry = false;
  bool is_read_only = false;  ///< a load from memory that the kernel does not write
  bool is_volatile = false;   ///< a load of what other threads may be writing
  bool needs_warp = false;    ///< the threads of a warp do it together
};

/// `text` is an opcode with its modifiers. A modifier that is not known makes arithmetic an
/// `Action::compute`, and gives an access to memory an obstacle.
Opcode decode(std::string_view text);

}  // namespace gridtune::ptx
