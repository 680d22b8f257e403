#include "client/formats/expression/expression.hpp"

#include <algorithm>

#include "client/formats/expression/syntax.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

using syntax::Kind;
using syntax::Node;
using syntax::Operator;

constexpr std::uint64_t max_steps = 1'000'000;

class Evaluation {
 public:
  explicit Evaluation(Expression::Values values) : values_(values) {}

  [[nodiscard]] std::uint64_t steps() const { return steps_; }

  Value of(const Node& node) {
    Value value = compute(node);
    spend(value);
    return value;
  }

 private:
  /// A list is charged one step per item, since whatever uses it next will take that many.
  void spend(const Value& value) {
    if (++steps_ > max_steps) {
      throw Error("it takes more than the limit of {} steps", max_steps);
    }
    if (value.is_list()) {
      std::ranges::for_each(value.list(), [this](const Value& item) { spend(item); });
    }
  }

  Value compute(const Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.kind) {
      case Kind::constant:
        return node.constant;
      case Kind::name:
        return values_[node.slot];
      case Kind::loop_name:
        return loops_[node.slot];
      case Kind::operation: {
        const Value left = of(children[0]);
        return apply(node.op, left, of(children[1]));
      }
      case Kind::both:
      case Kind::either: {
        Value left = of(children[0]);
        return left.truth() == (node.kind == Kind::both) ? of(children[1]) : left;
      }
      case Kind::choice:
        return of(children[of(children[0]).truth() ? 1 : 2]);
      case Kind::list:
        return Value{all_of(children)};
      case Kind::call:
        return node.function(all_of(children));
      default:
        return comprehend(children[0], of(children[1]), children[2]);
    }
  }

  Value::List all_of(const std::vector<Node>& nodes) {
    Value::List values;
    values.reserve(nodes.size());
    for (const Node& node : nodes) {
      values.push_back(of(node));
    }
    return values;
  }

  Value comprehend(const Node& item, const Value& source, const Node& condition) {
    Value::List items;
    for (const Value& each : source.list()) {
      loops_.push_back(each);
      if (of(condition).truth()) {
        items.push_back(of(item));
      }
      loops_.pop_back();
    }
    return Value{std::move(items)};
  }

  Expression::Values values_;
  Value::List loops_;
  std::uint64_t steps_ = 0;
};

bool mentions(const Node& node, std::size_t slot) {
  return (node.kind == Kind::name && node.slot == slot) ||
         std::ranges::any_of(node.children, [slot](const Node& n) { return mentions(n, slot); });
}

std::uint64_t within(std::int64_t number, std::uint64_t least, std::uint64_t most) {
  if (std::cmp_less(number, least) || std::cmp_greater(number, most)) {
    throw Error("{} is not between {} and {}", number, least, most);
  }
  return static_cast<std::uint64_t>(number);
}

Formula expand(const Node& node, Expression::Values values,
               const std::map<std::size_t, Formula>& unknowns) {
  const auto is_known = [&unknowns](const Node& part) {
    return std::ranges::none_of(unknowns, [&](const auto& u) { return mentions(part, u.first); });
  };
  const auto child = [&](std::size_t i) { return expand(node.children[i], values, unknowns); };
  if (is_known(node)) {
    return within(Evaluation{values}.of(node).whole(), 0, UINT32_MAX);
  }
  if (node.kind == Kind::name) {
    return unknowns.at(node.slot);
  }
  if (node.kind == Kind::choice && is_known(node.children[0])) {
    return child(Evaluation{values}.of(node.children[0]).truth() ? 1 : 2);
  }
  if (node.kind != Kind::operation || (node.op != Operator::add && node.op != Operator::multiply)) {
    throw Error("the block's sides and the size may only be added and multiplied here");
  }
  return node.op == Operator::add ? child(0) + child(1) : child(0) * child(1);
}

template <class Work>
auto at(const Place& place, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error("{}: {}", place, error.what());
  } catch (const std::length_error& error) {
    throw Error("{}: {}", place, error.what());
  }
}

}  // namespace

Expression::Expression(std::string text, std::span<const std::string> names, Place place)
    : text_(std::move(text)),
      place_(std::move(place)),
      root_(at(place_, [&] { return std::make_shared<const Node>(syntax::parse(text_, names)); })) {
}

Expression::Expression(const Value& constant, Place place)
    : text_(at(place, [&] { return to_text(constant.parameter()); })),
      place_(std::move(place)),
      root_(std::make_shared<const Node>(Node{.constant = constant})) {}

bool Expression::uses(std::size_t slot) const { return mentions(*root_, slot); }

Value Expression::evaluate(Values values, std::uint64_t* work) const {
  Evaluation evaluation{values};
  Value value = at(place_, [&] { return evaluation.of(*root_); });
  if (work != nullptr) {
    *work += evaluation.steps();
  }
  return value;
}

std::uint64_t Expression::count(Values values, std::uint64_t least, std::uint64_t most) const {
  return at(place_, [&] { return within(Evaluation{values}.of(*root_).whole(), least, most); });
}

double Expression::real(Values values) const {
  return at(place_, [&] { return Evaluation{values}.of(*root_).real(); });
}

Formula Expression::polynomial(Values values,
                               const std::map<std::size_t, Formula>& unknowns) const {
  return at(place_, [&] { return expand(*root_, values, unknowns); });
}

}  // namespace gridtune
