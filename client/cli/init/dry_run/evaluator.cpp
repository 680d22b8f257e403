#include "client/cli/init/dry_run/evaluator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace gridtune::cli {
namespace {

using ptx::in_type;
using ptx::Kind;
using Signed = std::int64_t;
using Unsigned = std::uint64_t;

/// A deeper expression is no index, and is left unknown so that the stack holds.
constexpr std::size_t deepest_expression = 4000;

Unsigned bits_of(Signed number, ptx::Type type) {
  return static_cast<Unsigned>(in_type(number, {ptx::Type::Kind::unsigned_integer, type.bits}));
}

__int128_t widened(Signed number, ptx::Type type) {
  return type.is_signed() ? __int128_t{in_type(number, type)} : __int128_t{bits_of(number, type)};
}

double real_of(Signed bits) { return std::bit_cast<double>(bits); }
Number from_real(double number) { return std::bit_cast<Signed>(number); }

Number binary(const ptx::Node& node, Signed first, Signed second) {
  const __int128_t a = widened(first, node.type);
  const __int128_t b = widened(second, node.type);
  const auto count = std::min<std::uint32_t>(static_cast<std::uint32_t>(second), node.type.bits);
  switch (node.kind) {
    case Kind::extension:
      return static_cast<Signed>(a);
    case Kind::power_of_two:
      return a < node.type.bits ? static_cast<Signed>(Unsigned{1} << a) : 0;
    case Kind::quotient:
      return b != 0 ? Number{static_cast<Signed>(a / b)} : std::nullopt;
    case Kind::remainder:
      return b != 0 ? Number{static_cast<Signed>(a % b)} : std::nullopt;
    case Kind::shift:
      return static_cast<Signed>(a >> count);
    case Kind::mask:
      return static_cast<Signed>(a & b);
    case Kind::less:
      return a < b ? 1 : 0;
    default:
      return a == b ? 1 : 0;
  }
}

}  // namespace

std::pair<Evaluator::Operation, ptx::Type> Evaluator::operation_of(const ptx::Values& values,
                                                                   ptx::Value value) {
  using T = ptx::Type;
  using S = Signed;
  // Those of PTX are listed without their type. The real ones are the host's.
  static const std::map<std::string_view, Operation> operations{
      {"sum", [](S a, S, S, T) { return Number{a}; }},
      {"product",
       [](S a, S b, S, T) { return Number{static_cast<S>(static_cast<Unsigned>(a) * b)}; }},
      {"or", [](S a, S b, S, T) { return Number{a | b}; }},
      {"xor", [](S a, S b, S, T) { return Number{a ^ b}; }},
      {"abs", [](S a, S, S,
                 T t) { return Number{static_cast<S>(std::max(widened(a, t), -widened(a, t)))}; }},
      {"clz", [](S a, S, S, T t) { return Number{t.bits - std::bit_width(bits_of(a, t))}; }},
      {"popc", [](S a, S, S, T t) { return Number{std::popcount(bits_of(a, t))}; }},
      {"mul.hi",
       [](S a, S b, S, T t) {
         return Number{
             static_cast<S>(static_cast<__uint128_t>(widened(a, t)) * widened(b, t) >> t.bits)};
       }},
      {"bfe",
       [](S a, S start, S count, T t) {
         const T field{t.kind, static_cast<std::uint16_t>(count)};
         return count > 0 && count <= 64
                    ? Number{in_type(static_cast<S>(widened(a, t) >> (start & 63)), field)}
                    : std::nullopt;
       }},
      {"real", [](S a, S, S, T) { return Number{a}; }},
      {"real_from", [](S a, S, S, T) { return from_real(static_cast<double>(a)); }},
      {"real_add", [](S a, S b, S, T) { return from_real(real_of(a) + real_of(b)); }},
      {"real_subtract", [](S a, S b, S, T) { return from_real(real_of(a) - real_of(b)); }},
      {"real_multiply", [](S a, S b, S, T) { return from_real(real_of(a) * real_of(b)); }},
      {"real_divide", [](S a, S b, S, T) { return from_real(real_of(a) / real_of(b)); }},
      {"real_power", [](S a, S b, S, T) { return from_real(std::pow(real_of(a), real_of(b))); }},
      {"real_ceil", [](S a, S, S, T) { return from_real(std::ceil(real_of(a))); }},
      {"real_floor", [](S a, S, S, T) { return from_real(std::floor(real_of(a))); }},
      {"real_sqrt", [](S a, S, S, T) { return from_real(std::sqrt(real_of(a))); }},
      {"below", [](S a, S b, S, T) { return Number{real_of(a) < real_of(b) ? 1 : 0}; }},
      {"truncated", [](S a, S, S, T) {
         return std::abs(real_of(a)) < 0x1p63 ? Number{static_cast<S>(real_of(a))} : std::nullopt;
       }}};
  const std::string_view name = values.name(value);
  const std::size_t dot = name.rfind('.');
  const auto type =
      dot == std::string_view::npos ? ptx::signed_wide : ptx::type_named(name.substr(dot + 1));
  const auto found = operations.find(name.substr(0, dot));
  if (found == operations.end() || !type || !type->is_integer() ||
      values[value].operands.size() > 3) {
    return {};
  }
  return {found->second, *type};
}

bool Evaluator::follows(const ptx::Values& values, ptx::Value operation) {
  return operation_of(values, operation).first != nullptr;
}

void Evaluator::forget(std::uint32_t first_loop) {
  std::fill(changed_at_.begin() + first_loop, changed_at_.end(), ++clock_);
}

void Evaluator::fix(ptx::Value value, Number number) {
  entries_.resize(std::max<std::size_t>(entries_.size(), value + 1));
  entries_[value] = {.number = number, .node = &values_[value], .is_fixed = true};
}

Number Evaluator::operator()(ptx::Value value) {
  if (value <= ptx::one) {
    return value;
  }
  if (value >= entries_.size()) {
    entries_.resize(value + 1);
  }
  if (Entry& entry = entries_[value]; entry.node == nullptr) {
    entry.node = &values_[value];
    if (entry.node->kind == Kind::operation) {
      std::tie(entry.operation, entry.type) = operation_of(values_, value);
    }
  } else if (entry.is_fixed || entry.computed_at >= changed_at_[entry.node->loop]) {
    return entry.number;
  }
  const Number number =
      ++depth_ < deepest_expression ? compute(value, *entries_[value].node) : std::nullopt;
  --depth_;
  entries_[value].computed_at = clock_;
  return entries_[value].number = number;
}

Number Evaluator::compute(ptx::Value value, const ptx::Node& node) {
  switch (node.kind) {
    case Kind::coordinate:
    case Kind::argument:
    case Kind::symbol:
    case Kind::carried:
    case Kind::result:
      return leaf_(value);
    case Kind::counter:
      return std::nullopt;
    case Kind::decision:
    case Kind::selection: {
      if (const Number holds = (*this)(node[0])) {
        return (*this)(node[*holds != 0 ? 1 : 2]);
      }
      const Number either = (*this)(node[1]);
      return either && either == (*this)(node[2]) ? either : std::nullopt;
    }
    case Kind::sum:
    case Kind::product: {
      Unsigned total = node.kind == Kind::sum ? 0 : 1;
      for (const ptx::Term& term : node.operands) {
        const Number part = (*this)(term.value);
        if (!part) {
          return std::nullopt;
        }
        const auto bits = static_cast<Unsigned>(*part);
        total = node.kind == Kind::sum ? total + (bits * term.coefficient) : total * bits;
      }
      return static_cast<Signed>(total);
    }
    default:
      break;
  }
  const Entry entry = entries_[value];
  if (node.kind == Kind::operation && entry.operation == nullptr) {
    return std::nullopt;
  }
  std::array<Signed, 3> operands{};
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    const Number operand = (*this)(node[i]);
    if (!operand) {
      return std::nullopt;
    }
    operands.at(i) = *operand;
  }
  return node.kind == Kind::operation
             ? entry.operation(operands[0], operands[1], operands[2], entry.type)
             : binary(node, operands[0], operands[1]);
}

}  // namespace gridtune::cli
