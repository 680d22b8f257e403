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
  return a == b ? zero : test(make({.kind = Kind::less, .type = type, .operands = {{a}, {b}}}));
}

Value Values::equal(Value a, Value b, unsigned bits) {
  if (const auto difference = constant(subtract(a, b, bits))) {
    return *difference == 0 ? one : zero;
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

Value Values::select(Value condition, Value if_true, Value if_false) {
  if (condition <= one || if_true == if_false) {
    return condition == one ? if_true : if_false;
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
