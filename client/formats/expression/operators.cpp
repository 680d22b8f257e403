#include <algorithm>
#include <cmath>

#include "client/formats/expression/syntax.hpp"
#include "client/model/error.hpp"

namespace gridtune::syntax {
namespace {

using Wide = __int128_t;

std::int64_t narrowed(Wide number) {
  if (number < INT64_MIN || number > INT64_MAX) {
    throw Error("a whole number passes the limit of 64 bits");
  }
  return static_cast<std::int64_t>(number);
}

std::int64_t whole_power(std::int64_t base, std::int64_t exponent) {
  // Only 0, 1 and -1 survive a larger exponent, and then only its parity matters.
  exponent = std::min(exponent, 64 + (exponent % 2));
  std::int64_t product = 1;
  while (exponent-- > 0) {
    product = narrowed(Wide{product} * base);
  }
  return product;
}

Wide floor_quotient(Wide a, Wide b) { return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

std::int64_t on_bits(Operator op, std::int64_t a, std::int64_t b) {
  if (op == Operator::bit_and || op == Operator::bit_or) {
    return op == Operator::bit_and ? a & b : a | b;
  }
  if (b < 0) {
    throw Error("a shift is negative");
  }
  return op == Operator::shift_right ? a >> std::min<std::int64_t>(b, 63)
                                     : narrowed(Wide{a} * whole_power(2, b));
}

std::int64_t on_wholes(Operator op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Operator::add:
      return narrowed(Wide{a} + b);
    case Operator::subtract:
      return narrowed(Wide{a} - b);
    case Operator::multiply:
      return narrowed(Wide{a} * b);
    case Operator::floor_divide:
      return a >= 0 && b > 0 ? a / b : narrowed(floor_quotient(a, b));
    case Operator::modulo:
      return a >= 0 && b > 0 ? a % b : narrowed(a - (floor_quotient(a, b) * b));
    default:
      return whole_power(a, b);
  }
}

double on_reals(Operator op, double a, double b) {
  switch (op) {
    case Operator::add:
      return a + b;
    case Operator::subtract:
      return a - b;
    case Operator::multiply:
      return a * b;
    case Operator::divide:
      return a / b;
    case Operator::floor_divide:
      return std::round((a - on_reals(Operator::modulo, a, b)) / b);
    case Operator::modulo: {
      const double rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    default:
      return std::pow(a, b);
  }
}

Value arithmetic(Operator op, const Value& a, const Value& b) {
  if (op == Operator::add && a.is_list()) {
    Value::List joined = a.list();
    joined.insert(joined.end(), b.list().begin(), b.list().end());
    return Value{std::move(joined)};
  }
  if (op >= Operator::divide && op <= Operator::modulo && b.real() == 0) {
    throw Error("it divides by zero");
  }
  if (a.is_whole() && b.is_whole() && op != Operator::divide &&
      (op != Operator::power || b.whole() >= 0)) {
    return on_wholes(op, a.whole(), b.whole());
  }
  const double result = on_reals(op, a.real(), b.real());
  if (!std::isfinite(result)) {
    throw Error("a result is not a finite number");
  }
  return result;
}

Value item_at(const Value::List& list, std::int64_t index) {
  const auto length = static_cast<std::int64_t>(list.size());
  if (index < -length || index >= length) {
    throw Error("a list of {} has no item {}", length, index);
  }
  return list[static_cast<std::size_t>(index < 0 ? index + length : index)];
}

bool compare(Operator op, const Value& a, const Value& b) {
  if (op == Operator::in || op == Operator::not_in) {
    return (std::ranges::count(b.list(), a) != 0) == (op == Operator::in);
  }
  const std::partial_ordering order = a <=> b;
  if (op == Operator::equal || op == Operator::unequal) {
    return std::is_eq(order) == (op == Operator::equal);
  }
  if (order == std::partial_ordering::unordered) {
    throw Error("only two numbers, or two texts, have an order");
  }
  if (std::is_eq(order)) {
    return op == Operator::at_most || op == Operator::at_least;
  }
  return std::is_lt(order) == (op == Operator::less || op == Operator::at_most);
}

}  // namespace

Value apply(Operator op, const Value& a, const Value& b) {
  if (op <= Operator::power) {
    return arithmetic(op, a, b);
  }
  if (op <= Operator::bit_or) {
    return on_bits(op, a.whole(), b.whole());
  }
  return op == Operator::index ? item_at(a.list(), b.whole()) : Value{compare(op, a, b)};
}

}  // namespace gridtune::syntax
