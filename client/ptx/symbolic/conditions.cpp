// The conditions of `Values`: reduced ordered binary decision diagrams. The newest test comes
// first, so that one more branch on a path costs one more node.
#include <algorithm>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::ptx {
namespace {

/// The tests along one path. It bounds the recursion below.
constexpr std::size_t most_depth = 2000;

class Descent {
 public:
  explicit Descent(std::size_t& depth) : depth_(depth) {
    if (depth == most_depth) {
      throw TooComplex{};
    }
    ++depth;
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  std::size_t& depth_;
};

}  // namespace

Value Values::first_test(Value condition) const {
  return condition <= one ? zero : nodes_[condition][0];
}

Value Values::branch(Value condition, Value test, bool taken) const {
  return first_test(condition) == test ? nodes_[condition][taken ? 1 : 2] : condition;
}

Value Values::decision(Value test, Value if_true, Value if_false) {
  return if_true == if_false
             ? if_true
             : make({.kind = Kind::decision, .operands = {{test}, {if_true}, {if_false}}});
}

Value Values::test(Value truth) {
  if (const auto known = constant(truth)) {
    return *known != 0 ? one : zero;
  }
  return nodes_[truth].kind == Kind::decision ? truth : decision(truth, one, zero);
}

bool Values::is_total(Value value) const {
  return nodes_[value].kind == Kind::coordinate &&
         nodes_[value].number == static_cast<int>(Coordinate::total);
}

Value Values::less(Value a, Value b, Type type) {
  type.kind = type.is_signed() ? type.kind : Type::Kind::unsigned_integer;
  if (constant(a) && constant(b)) {
    const std::int64_t left = in_type(*constant(a), type);
    const std::int64_t right = in_type(*constant(b), type);
    return (type.is_signed() ? left < right
                             : static_cast<std::uint64_t>(left) < static_cast<std::uint64_t>(right))
               ? one
               : zero;
  }
  // A launch has at least one thread.
  if (b == one && type.bits >= 32 && is_total(a)) {
    return zero;
  }
  // `x > c` and `x >= c + 1` are one test.
  if (const std::int64_t left = in_type(constant(a).value_or(0), type);
      constant(a) && left < INT32_MAX && (left >= 0 || type.is_signed()) && type.bits >= 32) {
    return negate(less(b, number(left + 1), type));
  }
  // Compilers test two indices against one bound by the larger of them.
  constexpr std::uint32_t indices = leaf::index(0) | leaf::index(1) | leaf::index(2);
  for (const Value side : {a, b}) {
    if (const Node& node = nodes_[side];
        node.kind == Kind::selection && has(node[1], indices) && has(node[2], indices) &&
        !has(side, ~(indices | leaf::argument)) && node[0] == less(node[2], node[1], type)) {
      const Descent descent{depth_};
      return side == a ? both(less(node[1], b, type), less(node[2], b, type))
                       : either(less(a, node[1], type), less(a, node[2], type));
    }
  }
  return a == b ? zero : test(make({.kind = Kind::less, .type = type, .operands = {{a}, {b}}}));
}

Value Values::equal(Value a, Value b, unsigned bits) {
  const Value difference = subtract(a, b, bits);
  if (constant(difference) || (bits >= 32 && is_total(difference))) {
    return difference == zero ? one : zero;
  }
  // Compilers write `index == 0` as `first == -threadIdx`.
  constexpr std::uint32_t shapes = leaf::shape(0) | leaf::shape(1) | leaf::shape(2);
  if (has(a, shapes) && !has(difference, shapes)) {
    return equal(difference, zero, bits);
  }
  if (const Node& node = nodes_[a]; is_flag(a) && constant(b)) {
    return decide(node[0], equal(node[1], b, bits), equal(node[2], b, bits));
  }
  const Type type{Type::Kind::unsigned_integer, static_cast<std::uint16_t>(bits)};
  return test(
      make({.kind = Kind::equal, .type = type, .is_commutative = true, .operands = {{a}, {b}}}));
}

Value Values::decide(Value condition, Value if_true, Value if_false) {
  if_true = if_true == condition ? one : if_true;
  if_false = if_false == condition ? zero : if_false;
  if (condition <= one || if_true == if_false) {
    return condition == one ? if_true : if_false;
  }
  if (if_true == one && if_false == zero) {
    return condition;
  }
  const Triple key{condition, if_true, if_false};
  if (const auto known = decided_.find(key); known != decided_.end()) {
    return known->second;
  }
  const Descent descent{depth_};
  spend();
  const Value top = std::max({first_test(condition), first_test(if_true), first_test(if_false)});
  const auto side = [&](bool taken) {
    return decide(branch(condition, top, taken), branch(if_true, top, taken),
                  branch(if_false, top, taken));
  };
  const Value high = side(true);
  const Value decided = decision(top, high, side(false));
  return decided_[key] = decided;
}

/// This is Coudert and Madre's restrict operator.
Value Values::given(Value condition, Value known) {
  if (condition <= one || known <= one || condition == known) {
    return condition == known && known != zero ? one : condition;
  }
  const Triple key{condition, known, none};
  if (const auto found = decided_.find(key); found != decided_.end()) {
    return found->second;
  }
  const Descent descent{depth_};
  spend();
  const Value top = std::max(first_test(condition), first_test(known));
  const Value known_high = branch(known, top, true);
  const Value known_low = branch(known, top, false);
  const auto side = [&](bool taken) {
    return given(branch(condition, top, taken), taken ? known_high : known_low);
  };
  Value simpler = zero;
  if (known_high == zero || known_low == zero) {
    simpler = side(known_low == zero);
  } else if (first_test(condition) != top) {
    simpler = given(condition, either(known_high, known_low));
  } else {
    const Value high = side(true);
    simpler = decision(top, high, side(false));
  }
  return decided_[key] = simpler;
}

std::vector<Value> Values::tests(Value condition) {
  std::vector<Value> found;
  Seen seen;
  walk(condition, seen, [&](Value each) {
    if (each > one && nodes_[each].kind != Kind::decision) {
      found.push_back(each);
    }
    return nodes_[each].kind == Kind::decision;
  });
  std::ranges::sort(found);
  return found;
}

/// Compilers divide in 32 bits where both operands of a 64-bit division happen to fit.
bool Values::is_bypass(Value condition, bool means_short, Value wide, Value narrowed) {
  // Beside its quotient, a remainder is written as a - a / b * b.
  Value division = wide;
  for (const Term& term : nodes_[wide].kind == Kind::sum ? terms(wide) : Terms{}) {
    for (const auto& [factor, unused] : factors(term.value)) {
      if (const Node& each = nodes_[factor];
          each.kind == Kind::quotient && wide == subtract(each[0], multiply(factor, each[1]))) {
        division = factor;
      }
    }
  }
  const Node& node = nodes_[division];
  if ((node.kind != Kind::quotient && node.kind != Kind::remainder) || node.type.bits != 64) {
    return false;
  }
  constexpr Type word{Type::Kind::unsigned_integer, 32};
  const Value a = narrow(node[0], 32);
  const Value b = narrow(node[1], 32);
  const Value high_bits = mask(bit_or(node[0], node[1], 64), number(~std::int64_t{UINT32_MAX}), 64);
  const Value divided = node.kind == Kind::quotient ? divide(a, b, word) : remainder(a, b, word);
  const Value expected = division == wide ? divided : subtract(a, multiply(divided, b, 32), 32);
  return narrowed == extend(expected, word) &&
         equal(high_bits, zero, 64) == (means_short ? condition : negate(condition));
}

Value Values::select(Value condition, Value if_true, Value if_false) {
  if (condition <= one || if_true == if_false) {
    return condition == one ? if_true : if_false;
  }
  for (const auto& [wide, narrowed, is_short] :
       {std::tuple{if_true, if_false, false}, std::tuple{if_false, if_true, true}}) {
    if (is_bypass(condition, is_short, wide, narrowed)) {
      return wide;
    }
  }
  // Of a condition and its negation, the one that holds when all its tests do is kept.
  Value last = condition;
  while (last > one) {
    spend();
    last = nodes_[last][1];
  }
  return last == one
             ? make({.kind = Kind::selection, .operands = {{condition}, {if_true}, {if_false}}})
             : select(negate(condition), if_false, if_true);
}

}  // namespace gridtune::ptx
