// How a register's value differs among threads that run side by side.
#pragma once

#include <functional>

#include "client/ptx/rewrite/editor.hpp"
#include "client/ptx/symbolic/opcode.hpp"

namespace gridtune::ptx {

/// Unless it varies freely, thread i has the first thread's value plus i times the stride.
struct Spread {
  bool is_varying = false;
  std::int64_t stride = 0;
  unsigned zeros = 0;  ///< the first thread's value has at least this many low zero bits
  /// As many as it has if every argument is a round number. No result may rest on this.
  unsigned likely_zeros = 0;
  /// It was widened from 32 bits, in which it may have wrapped between two of the threads. The last
  /// thread's value then is off the stride too.
  bool may_wrap = false;

  static Spread varying() { return {.is_varying = true}; }
  /// Of a value that all threads share. Nothing is known of it by default.
  static Spread uniform(unsigned zeros = 0) { return {.zeros = zeros, .likely_zeros = zeros}; }

  [[nodiscard]] bool is_uniform() const { return !is_varying && stride == 0; }
  /// What holds for a register that has either.
  [[nodiscard]] Spread joined(const Spread& other) const;
  bool operator==(const Spread&) const = default;
};

using SpreadOf = std::function<Spread(const Operand&)>;

/// Of what an instruction writes, among this many threads. Its guard is left out of account.
Spread spread_of_result(const Operation& operation, const Opcode& opcode, unsigned threads,
                        const SpreadOf& spread_of);

}  // namespace gridtune::ptx
