#include "client/cli/init/host/host_values.hpp"

#include <bit>
#include <map>

namespace gridtune::cli {
namespace {

using ptx::Kind;
using ptx::signed_wide;

/// The conditions of many branches in a row may take all of these, which is a few seconds.
constexpr std::size_t steps_for_host_code = 5'000'000;

}  // namespace

HostValues::HostValues() : graph_(std::make_unique<ptx::Values>(max_block_threads)) {
  graph_->grant(steps_for_host_code);
}

ptx::Value HostValues::add(HostVariable variable) {
  variables.push_back(std::move(variable));
  return leaf(variables.size() - 1);
}

ptx::Value HostValues::leaf(std::size_t variable) const {
  return graph_->make({.kind = Kind::argument,
                       .type = signed_wide,
                       .serial = static_cast<std::uint32_t>(variable)});
}

ptx::Value HostValues::real(double number) const {
  return graph_->named(Kind::operation, "real",
                       {{graph_->number(std::bit_cast<std::int64_t>(number))}});
}

bool HostValues::is_real(ptx::Value value) const {
  const ptx::Node& node = graph()[value];
  return node.kind == Kind::selection
             ? is_real(node[1]) || is_real(node[2])
             : node.kind == Kind::operation && graph_->name(value).starts_with("real");
}

std::optional<std::size_t> HostValues::variable_of(ptx::Value value) const {
  const ptx::Node& node = graph()[value];
  return node.kind == Kind::argument ? std::optional<std::size_t>{node.serial} : std::nullopt;
}

VariableSet HostValues::variables_in(ptx::Value value) const {
  VariableSet found;
  ptx::Values::Seen seen;
  graph_->walk(value, seen, [&](ptx::Value each) {
    if (const auto variable = variable_of(each)) {
      found.insert(*variable);
    }
    return true;
  });
  return found;
}

ptx::Value HostValues::truth(ptx::Value value) const {
  return graph_->negate(graph_->equal(value, ptx::zero, 64));
}

std::optional<ptx::Value> HostValues::compare(std::string_view code, ptx::Value a,
                                              ptx::Value b) const {
  const bool are_real = is_real(a) || is_real(b);
  const auto less = [&](ptx::Value left, ptx::Value right) {
    return are_real ? graph_->test(graph_->named(Kind::operation, "below", {{left}, {right}}))
                    : graph_->less(left, right, signed_wide);
  };
  if (code == "eq_expr" || code == "ne_expr") {
    const ptx::Value same = graph_->equal(a, b, 64);
    return code == "eq_expr" ? same : graph_->negate(same);
  }
  if (code == "lt_expr" || code == "gt_expr") {
    return code == "lt_expr" ? less(a, b) : less(b, a);
  }
  if (code == "le_expr" || code == "ge_expr") {
    return graph_->negate(code == "le_expr" ? less(b, a) : less(a, b));
  }
  return std::nullopt;
}

std::optional<ptx::Value> HostValues::apply_to_integers(std::string_view code, ptx::Value a,
                                                        ptx::Value b) const {
  ptx::Values& values = graph();
  // GCC subtracts from an unsigned number by adding a constant that wraps.
  if (const auto added = values.constant(b);
      added > INT32_MAX && added <= UINT32_MAX && code == "plus_expr") {
    b = values.number(ptx::in_type(*added, ptx::signed_word));
  }
  const std::map<std::string_view, std::function<ptx::Value()>> operators{
      {"plus_expr", [&] { return values.add(a, b); }},
      {"pointer_plus_expr", [&] { return values.add(a, b); }},
      {"minus_expr", [&] { return values.subtract(a, b); }},
      {"negate_expr", [&] { return values.subtract(ptx::zero, a); }},
      {"mult_expr", [&] { return values.multiply(a, b); }},
      {"trunc_div_expr", [&] { return values.divide(a, b, signed_wide); }},
      {"exact_div_expr", [&] { return values.divide(a, b, signed_wide); }},
      {"trunc_mod_expr", [&] { return values.remainder(a, b, signed_wide); }},
      {"lshift_expr", [&] { return values.shift_left(a, b, 64); }},
      {"rshift_expr", [&] { return values.shift_right(a, b, signed_wide); }},
      {"bit_and_expr", [&] { return values.mask(a, b, 64); }},
      {"bit_ior_expr", [&] { return values.bit_or(a, b, 64); }},
      // A cast to bool and `!` are all that host code does with these.
      {"bit_not_expr", [&] { return values.select(truth(a), ptx::zero, ptx::one); }}};
  const auto found = operators.find(code);
  const bool is_flag = values[a].kind == Kind::selection || a <= ptx::one;
  return found != operators.end() && (code != "bit_not_expr" || is_flag)
             ? std::optional{found->second()}
             : std::nullopt;
}

std::optional<ptx::Value> HostValues::apply(std::string_view code, ptx::Value a,
                                            ptx::Value b) const {
  static const std::map<std::string_view, std::string_view> of_reals{
      {"plus_expr", "real_add"},      {"minus_expr", "real_subtract"},
      {"mult_expr", "real_multiply"}, {"rdiv_expr", "real_divide"},
      {"ceil", "real_ceil"},          {"ceilf", "real_ceil"},
      {"floor", "real_floor"},        {"floorf", "real_floor"},
      {"sqrt", "real_sqrt"},          {"sqrtf", "real_sqrt"},
      {"pow", "real_power"},          {"powf", "real_power"},
      {"fix_trunc_expr", "truncated"}};
  if (const auto holds = compare(code, a, b)) {
    return graph_->select(*holds, ptx::one, ptx::zero);
  }
  if (code == "min_expr" || code == "max_expr") {
    return graph_->select(*compare(code == "min_expr" ? "lt_expr" : "gt_expr", a, b), a, b);
  }
  if (code == "float_expr") {
    return graph_->named(Kind::operation, "real_from", {{a}});
  }
  if (!is_real(a) && !is_real(b)) {
    return apply_to_integers(code, a, b);
  }
  const auto found = of_reals.find(code);
  const auto is_usable = [this](ptx::Value value) { return is_real(value) || value == ptx::zero; };
  return found != of_reals.end() && is_usable(a) && is_usable(b)
             ? std::optional{graph_->named(Kind::operation, found->second, {{a}, {b}})}
             : std::nullopt;
}

}  // namespace gridtune::cli
