#include "client/ptx/symbolic/values.hpp"

#include <algorithm>

namespace gridtune::ptx {
namespace {

/// Enough to follow a short kernel's unrolled loops. Longer kernels are granted more.
constexpr std::size_t first_steps = 1'000'000;

std::uint32_t own_leaves(const Node& node) {
  switch (node.kind) {
    case Kind::coordinate:
      switch (static_cast<Coordinate>(node.number)) {
        case Coordinate::index:
          return leaf::index(node.serial);
        case Coordinate::total:
          return leaf::total(node.serial);
        case Coordinate::lane:
          return leaf::lane;
        default:
          return leaf::shape(node.serial);
      }
    case Kind::argument:
      return leaf::argument;
    case Kind::symbol:
    case Kind::operation:
    case Kind::result:
      return leaf::opaque;
    case Kind::carried:
    case Kind::counter:
      return leaf::loop;
    default:
      return 0;
  }
}

bool is_of_a_loop(const Node& node) {
  return node.kind == Kind::carried || node.kind == Kind::counter;
}

}  // namespace

std::size_t Values::Identity::operator()(Value value) const {
  const Node& node = (*nodes)[value];
  std::size_t hash = static_cast<std::size_t>(node.kind) + (std::size_t{node.serial} << 8U);
  boost::hash_combine(hash, node.number);
  for (const Term& term : node.operands) {
    boost::hash_combine(hash, (static_cast<std::uint64_t>(term.coefficient) << 32U) + term.value);
  }
  return hash;
}

bool Values::Identity::operator()(Value a, Value b) const {
  const auto key = [this](Value value) {
    const Node& node = (*nodes)[value];
    return std::tie(node.kind, node.type.kind, node.type.bits, node.serial, node.number,
                    node.operands);
  };
  return key(a) == key(b);
}

Values::Values(std::int64_t most_per_block)
    : known_(0, Identity{&nodes_}, Identity{&nodes_}),
      most_per_block_(most_per_block),
      steps_left_(first_steps) {
  make({Kind::sum});
  make({Kind::product});
}

std::optional<std::int64_t> Values::constant(Value value) const {
  const Node& node = nodes_[value];
  if (value <= one) {
    return value;
  }
  return node.kind == Kind::sum && node.operands.size() == 1 && node[0] == one
             ? std::optional{node.operands[0].coefficient}
             : std::nullopt;
}

Terms Values::terms(Value value) const {
  return nodes_[value].kind == Kind::sum ? nodes_[value].operands : Terms{{value}};
}

Terms Values::factors(Value value) const {
  return nodes_[value].kind == Kind::product ? nodes_[value].operands : Terms{{value}};
}

std::int64_t Values::coefficient(Value sum, Value term) const {
  const Terms all = terms(sum);
  const auto found = std::ranges::find(all, term, &Term::value);
  return found != all.end() ? found->coefficient : 0;
}

Value Values::make(Node node) {
  spend(1 + (node.operands.size() / 4));
  if (node.is_commutative && node.operands.size() >= 2 && node[1] < node[0]) {
    std::swap(node.operands[0], node.operands[1]);
  }
  node.leaves = own_leaves(node);
  node.origin = place_;
  for (const Term& operand : node.operands) {
    node.leaves |= nodes_[operand.value].leaves;
    node.loop = std::max(node.loop, nodes_[operand.value].loop);
  }
  nodes_.push_back(std::move(node));
  const auto [found, is_new] = known_.insert(static_cast<Value>(nodes_.size() - 1));
  if (!is_new) {
    nodes_.pop_back();
  }
  return *found;
}

Value Values::coordinate(Coordinate which, unsigned axis) {
  return make({.kind = Kind::coordinate, .serial = axis, .number = static_cast<int>(which)});
}

Value Values::named(Kind kind, std::string_view name, Terms operands, std::uint32_t serial,
                    bool is_commutative) {
  const auto [found, is_new] = name_numbers_.try_emplace(name, names_.size());
  if (is_new) {
    names_.push_back(name);
  }
  return make({kind, {}, is_commutative, serial, found->second, std::move(operands)});
}

Value Values::result(std::string_view opcode, Terms operands, std::uint32_t loop) {
  const Value value =
      named(Kind::result, opcode, std::move(operands), static_cast<std::uint32_t>(nodes_.size()));
  nodes_[value].loop = std::max(nodes_[value].loop, loop);
  return value;
}

Value Values::open(Kind kind, std::uint32_t loop, std::uint32_t serial) {
  spend();
  nodes_.push_back(
      {.kind = kind, .serial = serial, .leaves = leaf::loop, .loop = loop, .origin = place_});
  return static_cast<Value>(nodes_.size() - 1);
}

void Values::define(Value opened, Terms operands) { nodes_[opened].operands = std::move(operands); }

Value Values::rebuild(Value value, const Terms& operands) {
  const Node& node = nodes_[value];
  if (is_of_a_loop(node) || operands == node.operands) {
    return value;
  }
  const Value a = operands[0].value;
  const Value b = operands.size() > 1 ? operands[1].value : zero;
  Value built = node.kind == Kind::product ? one : zero;
  switch (node.kind) {
    case Kind::sum:
    case Kind::product:
      for (const Term& each : operands) {
        built = node.kind == Kind::sum ? combine(built, each.value, each.coefficient, 64)
                                       : multiply(built, each.value);
      }
      return built;
    case Kind::extension:
      return extend(a, node.type);
    case Kind::quotient:
      return divide(a, b, node.type);
    case Kind::remainder:
      return remainder(a, b, node.type);
    case Kind::shift:
      return shift_right(a, b, node.type);
    case Kind::power_of_two:
      return shift_left(one, a, node.type.bits);
    case Kind::mask:
      return mask(a, b, node.type.bits);
    case Kind::less:
      return less(a, b, node.type);
    case Kind::equal:
      return equal(a, b, node.type.bits);
    case Kind::decision:
      return decide(test(a), test(b), test(operands[2].value));
    case Kind::selection:
      return select(test(a), b, operands[2].value);
    default:
      Node other = node;
      other.operands = operands;
      return make(std::move(other));
  }
}

void Values::walk(Value root, Seen& seen, const std::function<bool(Value)>& enter) {
  for (std::vector<Value> open{root}; !open.empty();) {
    const Value value = open.back();
    open.pop_back();
    if (spend(); seen.insert(value).second && enter(value)) {
      const Terms& operands = nodes_[value].operands;
      std::transform(operands.rbegin(), operands.rend(), std::back_inserter(open),
                     std::mem_fn(&Term::value));
    }
  }
}

bool Values::depends(Value value, std::uint32_t leaves) {
  bool found = false;
  Seen seen;
  walk(value, seen, [&](Value each) {
    found = found || has(each, leaves);
    return !found && has(each, leaf::loop);
  });
  return found;
}

Value Values::rewrite(Value root, std::uint32_t leaves, Memo& memo, const Step& step) {
  const auto done = [&](Value value) -> std::optional<Value> {
    if (!has(value, leaves)) {
      return value;
    }
    const auto found = memo.find(value);
    return found != memo.end() ? std::optional{found->second} : std::nullopt;
  };
  for (std::vector<Value> open{root}; !open.empty(); spend()) {
    const Value value = open.back();
    const std::size_t depth = open.size();
    if (done(value)) {
      open.pop_back();
      continue;
    }
    Terms operands = is_of_a_loop(nodes_[value]) ? Terms{} : nodes_[value].operands;
    for (Term& operand : operands) {
      if (const auto rewritten = done(operand.value)) {
        operand.value = *rewritten;
      } else {
        open.push_back(operand.value);
      }
    }
    if (open.size() == depth) {
      place_ = nodes_[value].origin;
      const Value rewritten = step(value, operands);
      memo[value] = rewritten;
    }
  }
  return *done(root);
}

Value Values::substitute(Value root, Value from, Value to) {
  Memo memo{{from, to}};
  return rewrite(root, nodes_[from].leaves, memo, std::bind_front(&Values::rebuild, this));
}

void Values::spend(std::size_t steps) {
  if (steps > steps_left_) {
    throw TooComplex{};
  }
  steps_left_ -= steps;
}

}  // namespace gridtune::ptx
