// What registers hold, as a graph of expressions in which equal expressions are one node.
//
// Integers are polynomials, so that the order of a compiler's additions and multiplications does
// not matter. A polynomial stands for its value modulo the width of whatever uses it. Conditions
// are binary decision diagrams, so that the paths of a branch add up to the condition before it.
#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>

#include <array>
#include <deque>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "client/model/error.hpp"
#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

using Value = std::uint32_t;
/// The two numbers, and as conditions, never and always.
inline constexpr Value zero = 0;
inline constexpr Value one = 1;

/// No proof covers a launch with more threads than this along one axis.
inline constexpr std::uint64_t max_total = INT32_MAX;

enum class Kind : std::uint8_t {
  sum,           ///< of its operands, each times a coefficient; a constant is a multiple of `one`
  product,       ///< of its operands
  coordinate,    ///< `number` is a `Coordinate`, and `serial` an axis
  argument,      ///< the `bits` at byte `number` of the kernel's parameter `serial`
  symbol,        ///< the address of what `number` names; `serial` is its `Space`
  extension,     ///< the integer that the low `bits` of its operand spell
  quotient,      ///< rounded toward zero
  remainder,     ///< with the sign of the dividend
  shift,         ///< to the right
  power_of_two,  ///< 0 if the exponent reaches `bits`
  mask,          ///< bitwise and
  less,
  equal,
  decision,   ///< a condition: if the test is true, the second operand, and otherwise the third
  selection,  ///< the same for values; its first operand is a condition
  operation,  ///< output `serial` of a pure instruction that is not followed; `number` names it
  result,     ///< of a load, an atomic or a warp operation; it equals no other value
  carried,    ///< a register at the top of a loop: its initial value, its next one, and the counter
  counter,    ///< the passes of a loop before this one; its operand is the condition to go on
};

/// A thread's place in the launch. Proofs allow only the first two to reach an effect.
enum class Coordinate : std::uint8_t {
  index,  ///< blockIdx * blockDim + threadIdx
  total,  ///< gridDim * blockDim
  block_index,
  block_size,
  grid_size,
  lane,
};

/// The kinds of leaves in an expression, as bits. Those behind a loop's registers do not show.
namespace leaf {
inline constexpr std::uint32_t argument = 1;
inline constexpr std::uint32_t opaque = 2;  ///< symbols, operations and results
inline constexpr std::uint32_t loop = 4;
inline constexpr std::uint32_t lane = 8;
inline constexpr std::uint32_t all = ~0U;
constexpr std::uint32_t index(unsigned axis) { return 0x10U << axis; }
constexpr std::uint32_t total(unsigned axis) { return 0x100U << axis; }
/// The coordinates that change with the block's shape.
constexpr std::uint32_t shape(unsigned axis) { return 0x1000U << axis; }
}  // namespace leaf

struct Term {
  Value value = zero;
  std::int64_t coefficient = 1;  ///< only in a sum

  bool operator==(const Term&) const = default;
};
using Terms = boost::container::small_vector<Term, 3>;

struct Node {
  Kind kind = Kind::sum;
  Type type;                    ///< in which its operands are taken
  bool is_commutative = false;  ///< in its first two operands
  std::uint32_t serial = 0;
  std::int64_t number = 0;
  Terms operands;

  std::uint32_t leaves = 0;
  /// The last loop, in order of entry from 1, in whose passes it may change. It is constant in
  /// every later one.
  std::uint32_t loop = 0;
  Place origin;  ///< where it is first computed

  [[nodiscard]] Value operator[](std::size_t i) const { return operands[i].value; }
};

/// The name of the operation that stands for a sum of too many terms, which is its operand.
inline constexpr std::string_view long_sum = "sum";

/// Thrown in place of taking more than linear time or memory.
class TooComplex : public Error {
 public:
  TooComplex() : Error("it is too complex to follow") {}
};

inline constexpr Type signed_word{Type::Kind::signed_integer, 32};
inline constexpr Type signed_wide{Type::Kind::signed_integer, 64};

/// The number that the low bits of `value` spell in `type`.
std::int64_t in_type(std::int64_t value, Type type);

class Values {
 public:
  /// `most_per_block` bounds `Coordinate::block_size`.
  explicit Values(std::int64_t most_per_block);
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

  /// References stay valid.
  [[nodiscard]] const Node& operator[](Value value) const { return nodes_[value]; }
  [[nodiscard]] std::optional<std::int64_t> constant(Value value) const;
  [[nodiscard]] bool has(Value value, std::uint32_t leaves) const {
    return (nodes_[value].leaves & leaves) != 0;
  }
  /// The operands of a sum or of a product; any other value is its own one term or factor.
  [[nodiscard]] Terms terms(Value value) const;
  [[nodiscard]] Terms factors(Value value) const;
  [[nodiscard]] std::int64_t coefficient(Value sum, Value term) const;
  /// What a symbol, an operation or a result is called.
  [[nodiscard]] std::string_view name(Value value) const { return names_[nodes_[value].number]; }

  // values.cpp: leaves, and walks of the graph.
  Value make(Node node);
  Value coordinate(Coordinate which, unsigned axis);
  Value named(Kind kind, std::string_view name, Terms operands = {}, std::uint32_t serial = 0,
              bool is_commutative = false);
  Value result(std::string_view opcode, Terms operands, std::uint32_t loop);
  /// A `carried` or a `counter`, whose operands `define` gives once its loop has been followed.
  Value open(Kind kind, std::uint32_t loop, std::uint32_t serial = 0);
  void define(Value opened, Terms operands);
  /// The same operation on other operands.
  Value rebuild(Value value, const Terms& operands);

  using Seen = std::unordered_set<Value>;
  /// Calls `enter` on `root`, and on the operands of each value for which it returns true.
  void walk(Value root, Seen& seen, const std::function<bool(Value)>& enter);
  /// Whether any of these leaves reaches `value`, through loops too.
  bool depends(Value value, std::uint32_t leaves);
  using Memo = std::unordered_map<Value, Value>;
  using Step = std::function<Value(Value, const Terms& rewritten_operands)>;
  /// Replaces each part of `root` that has any of these leaves, operands first. It does not enter
  /// the registers of loops.
  Value rewrite(Value root, std::uint32_t leaves, Memo& memo, const Step& step);
  Value substitute(Value root, Value from, Value to);

  // arithmetic.cpp: integers.
  Value number(std::int64_t value);
  Value sum(Terms terms, unsigned bits = 64);
  Value add(Value a, Value b, unsigned bits = 64) { return combine(a, b, 1, bits); }
  Value subtract(Value a, Value b, unsigned bits = 64) { return combine(a, b, -1, bits); }
  Value multiply(Value a, Value b, unsigned bits = 64);
  /// The terms of a sum that `keep` accepts.
  Value part(Value value, const std::function<bool(Value)>& keep);
  Value narrow(Value value, unsigned bits);
  Value extend(Value value, Type from);
  Value shift_left(Value value, Value by, unsigned bits);
  Value shift_right(Value value, Value by, Type type);
  Value divide(Value a, Value b, Type type);
  Value remainder(Value a, Value b, Type type);
  Value mask(Value a, Value b, unsigned bits);
  Value bit_or(Value a, Value b, unsigned bits);
  /// Whether a value of coordinates alone stays within `type`, given `total_limit`.
  bool fits(Value value, Type type);
  /// The largest total along an axis at which no index wraps that was taken not to.
  [[nodiscard]] std::uint64_t total_limit(unsigned axis) const { return total_limits_.at(axis); }

  // conditions.cpp.
  /// The condition that a comparison, or another value that is true or false, is true.
  Value test(Value truth);
  Value less(Value a, Value b, Type type);
  Value equal(Value a, Value b, unsigned bits);
  Value decide(Value condition, Value if_true, Value if_false);
  Value both(Value a, Value b) { return decide(a, b, zero); }
  Value either(Value a, Value b) { return decide(a, one, b); }
  Value negate(Value a) { return decide(a, zero, one); }
  bool implies(Value a, Value b) { return a == b || decide(a, b, one) == one; }
  /// A condition with few tests that agrees with `condition` wherever `known` holds.
  Value given(Value condition, Value known);
  /// The tests in a condition, oldest first.
  std::vector<Value> tests(Value condition);
  Value select(Value condition, Value if_true, Value if_false);

  /// New values are marked with this place.
  void move_to(Place place) { place_ = place; }
  /// Allows more steps of work before `TooComplex` is thrown.
  void grant(std::size_t steps) { steps_left_ += steps; }
  void spend(std::size_t steps = 1);

 private:
  struct Identity {
    const std::deque<Node>* nodes;
    std::size_t operator()(Value value) const;
    bool operator()(Value a, Value b) const;
  };
  struct Extent;
  using Triple = std::array<Value, 3>;

  Value combine(Value a, Value b, std::int64_t sign, unsigned bits);
  Value product(Terms factors);
  [[nodiscard]] std::optional<Extent> extent(Value value) const;
  /// Splits a sum into its multiples of 2^bits, divided by that, and the rest.
  std::pair<Value, Value> split(Value value, unsigned bits);
  [[nodiscard]] bool is_flag(Value value) const;
  [[nodiscard]] bool is_total(Value value) const;
  [[nodiscard]] Value first_test(Value condition) const;
  [[nodiscard]] Value branch(Value condition, Value test, bool taken) const;
  Value decision(Value test, Value if_true, Value if_false);
  bool is_bypass(Value condition, bool means_short, Value wide, Value narrowed);

  std::deque<Node> nodes_;
  std::unordered_set<Value, Identity, Identity> known_;
  std::vector<std::string_view> names_;
  std::unordered_map<std::string_view, std::int64_t> name_numbers_;
  std::unordered_map<Triple, Value, boost::hash<Triple>> decided_;  // `given` has a third of `none`
  std::int64_t most_per_block_;
  std::array<std::uint64_t, 3> total_limits_{max_total, max_total, max_total};
  Place place_;
  std::size_t steps_left_;
  std::size_t depth_ = 0;
};

}  // namespace gridtune::ptx
