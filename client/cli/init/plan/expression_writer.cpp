#include "client/cli/init/plan/expression_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "client/formats/manifest/manifest.hpp"
#include "client/formats/manifest/source_text.hpp"

namespace gridtune::cli {
namespace {

std::string bracketed(const std::string& text) {
  return text.find(' ') != std::string::npos ? '(' + text + ')' : text;
}

void add_term(std::string& sum, const std::string& magnitude, bool is_negative) {
  sum += sum.empty() ? (is_negative ? '-' + bracketed(magnitude) : magnitude)
                     : fmt::format(" {} {}", is_negative ? '-' : '+', magnitude);
}

/// Whether an expression would take the word for a function, a keyword or one of its own names.
bool is_reserved(const std::string& name) {
  if (name == "i" || std::ranges::count(Manifest{}.names(Scope::launch), name) != 0) {
    return true;
  }
  try {
    return !Expression{name, std::span{&name, 1}, ""}.uses(0);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

std::string real_text(double number, std::size_t bytes) {
  if (!std::isfinite(number)) {
    return fmt::format("float('{}')", number);
  }
  return bytes < 8 ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
}

ExpressionWriter::ExpressionWriter(KernelCall& call, const LaunchPlan& plan, VariableSet unknown,
                                   std::function<bool(const std::string&)> is_taken)
    : call_(call), plan_(plan), unknown_(std::move(unknown)), is_taken_(std::move(is_taken)) {
  for (const std::size_t variable : plan.pinned) {
    if (call.usual.contains(variable)) {
      replacements_[variable] = {call.usual.at(variable)};
    }
  }
  if (const auto variable = plan.block_variable) {
    const bool varies = !plan.is_proved() && plan.blocks.size() > 1;
    replacements_[*variable] =
        varies ? Monomial{warp_size, 1, {{warps_key, 1}}} : Monomial{call.usual.at(*variable)};
  }
  names_[warps_key] = "block_warps";
  const bool is_one_row = plan.axes[1].mapping == GRIDTUNE_UNMAPPED;
  // The axes that are one variable come first, since the others are written in terms of them.
  for (const bool wants_plain : {true, false}) {
    for (unsigned i = 0; i < 3; ++i) {
      const AxisPlan& axis = plan.axes.at(i);
      const bool is_plain =
          axis.variable && axis.length.powers.size() == 1 && axis.length.numerator == 1;
      if (is_plain != wants_plain) {
        continue;
      }
      const std::string own = is_plain ? call.host.variables[*axis.variable].name : "";
      const std::string usual =
          axis.mapping == GRIDTUNE_PER_BLOCK && axis.items == 1 ? "blocks" : "n";
      names_[axis_key(i)] =
          new_name(is_identifier(own) && !own.starts_with("argument_") && !own.starts_with('_')
                       ? own
                       : usual + (i == 0 && is_one_row ? "" : std::string{'_', "xyz"[i]}),
                   false);
      if (axis.variable && (is_plain || !axis.is_frozen())) {
        const Monomial rest = axis.length.times({.powers = {{*axis.variable, 1}}}, -1);
        replacements_[*axis.variable] =
            Monomial{.powers = {{axis_key(i), 1}}}.times(in_manifest_terms(rest), -1);
      }
    }
  }
}

std::string ExpressionWriter::new_name(std::string wanted, bool is_parameter) {
  while (is_reserved(wanted) || (is_parameter && is_taken_(wanted)) ||
         std::ranges::any_of(names_, [&wanted](auto& each) { return each.second == wanted; })) {
    wanted += '_';
  }
  return wanted;
}

Monomial ExpressionWriter::in_manifest_terms(const Monomial& term) const {
  Monomial written{term.numerator, term.denominator};
  for (const auto& [variable, power] : term.powers) {
    const auto found = replacements_.find(variable);
    written = written.times(
        found != replacements_.end() ? found->second : Monomial{.powers = {{variable, 1}}}, power);
  }
  return written;
}

std::optional<std::string> ExpressionWriter::name_of(std::size_t key) {
  if (!names_.contains(key)) {
    const std::string own = call_.host.variables[key].name;
    if (call_.host.variables[key].is_lost ||
        std::ranges::count(plan_.axes, key, &AxisPlan::unknown_blocks) != 0) {
      return std::nullopt;
    }
    names_[key] =
        new_name("dim_" + (is_identifier(own) ? own : std::to_string(names_.size() - 3)), true);
  }
  return names_.at(key);
}

std::optional<std::string> ExpressionWriter::magnitude(const Monomial& term, bool rounds_up) {
  std::array<std::vector<std::string>, 2> sides;
  for (const bool below : {false, true}) {
    if (const std::int64_t number = std::abs(below ? term.denominator : term.numerator);
        number != 1) {
      sides.at(below ? 1 : 0).push_back(std::to_string(number));
    }
  }
  for (const auto& [key, power] : std::views::reverse(term.powers)) {
    const auto name = name_of(key);
    if (!name) {
      return std::nullopt;
    }
    std::vector<std::string>& side = sides.at(power < 0 ? 1 : 0);
    side.insert(side.end(), std::abs(power), *name);
  }
  std::string above = sides[0].empty() ? "1" : fmt::format("{}", fmt::join(sides[0], " * "));
  const std::string below = fmt::format("{}", fmt::join(sides[1], " * "));
  if (below.empty()) {
    return above;
  }
  return rounds_up ? fmt::format("ceil_div({}, {})", above, below)
                   : fmt::format("{} // {}", above, bracketed(below));
}

std::optional<std::string> ExpressionWriter::polynomial(const Polynomial& value,
                                                        std::int64_t unit) {
  const auto is_whole = [unit](const Monomial& term) { return term.numerator % unit == 0; };
  if (value.terms.size() > 1 && !std::ranges::all_of(value.terms, is_whole)) {
    const auto in_bytes = polynomial(value);
    return in_bytes ? std::optional{fmt::format("ceil_div({}, {})", *in_bytes, unit)}
                    : std::nullopt;
  }
  std::string sum;
  std::int64_t constant = 0;
  for (const Monomial& each : value.terms) {
    const Monomial term = each.times({1, unit});
    if (const Monomial written = in_manifest_terms(term); written.powers.empty()) {
      constant += written.at({});
    } else if (const auto text = magnitude(written, term.divides())) {
      add_term(sum, *text, term.numerator < 0);
    } else {
      return std::nullopt;
    }
  }
  if (constant != 0) {
    add_term(sum, std::to_string(std::abs(constant)), constant < 0);
  }
  return sum.empty() ? "0" : sum;
}

std::optional<std::string> ExpressionWriter::plain_polynomial(const Polynomial& value) {
  const bool is_plain = std::ranges::all_of(value.terms, [this](const Monomial& term) {
    const Monomial written = in_manifest_terms(term);
    return written.powers.empty() || written.powers.rbegin()->first < warps_key ||
           (!written.divides() && written.numerator >= 0);
  });
  return is_plain ? polynomial(value) : std::nullopt;
}

std::optional<std::string> ExpressionWriter::real_operation(ptx::Value root) {
  // The last two arguments are the operands in brackets.
  static const std::map<std::string_view, std::string_view> forms{
      {"real_from", "{0}"},           {"real_add", "{2} + {3}"},    {"real_subtract", "{2} - {3}"},
      {"real_multiply", "{2} * {3}"}, {"real_divide", "{2} / {3}"}, {"real_power", "pow({0}, {1})"},
      {"real_sqrt", "sqrt({0})"},     {"real_ceil", "ceil({0})"},   {"real_floor", "floor({0})"}};
  const ptx::Values& graph = call_.host.graph();
  const auto first = value(graph[root].operands.front().value);
  const auto last = graph[root].operands.size() > 1 ? value(graph[root][1]) : first;
  if (!first || !last) {
    return std::nullopt;
  }
  return fmt::format(fmt::runtime(forms.at(graph.name(root))), *first, *last, bracketed(*first),
                     bracketed(*last));
}

std::optional<std::string> ExpressionWriter::operation(ptx::Value root) {
  static const std::map<ptx::Kind, std::string_view> signs{
      {ptx::Kind::quotient, "//"}, {ptx::Kind::remainder, "%"}, {ptx::Kind::shift, ">>"},
      {ptx::Kind::mask, "&"},      {ptx::Kind::less, "<"},      {ptx::Kind::equal, "=="},
      {ptx::Kind::product, "*"}};
  const ptx::Node& node = call_.host.graph()[root];
  if (node.kind == ptx::Kind::operation && call_.host.is_real(root)) {
    return real_operation(root);
  }
  std::vector<std::string> operands;
  for (const ptx::Term& operand : node.operands) {
    const auto text = value(operand.value);
    if (!text) {
      return std::nullopt;
    }
    operands.push_back(bracketed(*text));
  }
  if (node.kind == ptx::Kind::decision && node[1] == ptx::one && node[2] == ptx::zero) {
    return value(node[0]);
  }
  if (node.kind == ptx::Kind::decision || node.kind == ptx::Kind::selection) {
    return fmt::format("{} if {} else {}", operands[1], operands[0], operands[2]);
  }
  if (node.kind == ptx::Kind::power_of_two) {
    return "1 << " + operands[0];
  }
  const auto sign = signs.find(node.kind);
  return sign != signs.end() ? std::optional{fmt::format(
                                   "{}", fmt::join(operands, fmt::format(" {} ", sign->second)))}
                             : std::nullopt;
}

std::optional<std::string> ExpressionWriter::value(ptx::Value root) {
  const ptx::Values& graph = call_.host.graph();
  if (is_constant(root)) {
    const Number known = call_.at(root, call_.usual);
    if (known && call_.host.is_real(root)) {
      return real_text(std::bit_cast<double>(*known), sizeof(double));
    }
    return known ? std::optional{std::to_string(*known)} : std::nullopt;
  }
  std::string sum;
  ptx::Terms terms = graph.terms(root);
  std::ranges::stable_partition(terms,
                                [](const ptx::Term& each) { return each.value != ptx::one; });
  for (const auto& [term, coefficient] : terms) {
    Monomial product{std::abs(coefficient)};
    bool is_monomial = true;
    for (const ptx::Term& factor : graph.factors(term)) {
      const auto variable = call_.host.variable_of(factor.value);
      is_monomial = is_monomial && variable;
      product = product.times({.powers = {{variable.value_or(0), 1}}});
    }
    auto text = is_monomial ? polynomial({{product}}) : operation(term);
    if (!text) {
      return std::nullopt;
    }
    if (!is_monomial && root != term) {
      text = (std::abs(coefficient) != 1 ? fmt::format("{} * ", std::abs(coefficient)) : "") +
             bracketed(*text);
    }
    add_term(sum, *text, coefficient < 0);
  }
  return sum;
}

std::string ExpressionWriter::length_at(unsigned axis, std::int64_t value) {
  const AxisPlan& plan = plan_.axes.at(axis);
  Monomial length = plan.length;
  for (const AxisPlan& any : plan_.axes) {
    if (const auto power = any.variable ? length.powers.find(*any.variable) : length.powers.end();
        power != length.powers.end()) {
      const std::int64_t number = &any == &plan ? value : call_.usual.at(*any.variable);
      length = length.times({number, 1, {{*any.variable, -1}}}, power->second);
    }
  }
  return polynomial({{length}}).value_or("?");
}

bool ExpressionWriter::is_constant(ptx::Value root) const {
  return std::ranges::all_of(call_.host.variables_in(root), [this](std::size_t each) {
    return !call_.used.contains(each) ||
           (replacements_.contains(each) && replacements_.at(each).powers.empty());
  });
}

bool ExpressionWriter::is_determined(ptx::Value root) const {
  return std::ranges::all_of(call_.host.variables_in(root), [this](std::size_t each) {
    return call_.is_known(each) || (call_.usual.contains(each) && !unknown_.contains(each));
  });
}

std::vector<std::pair<std::string, Number>> ExpressionWriter::parameters() const {
  std::vector<std::pair<std::string, Number>> found;
  for (const auto& [key, name] : names_) {
    if (key < warps_key) {
      found.emplace_back(name, call_.host.variables[key].value);
    }
  }
  return found;
}

std::vector<std::string> ExpressionWriter::parameter_names(const VariableSet& variables) const {
  std::vector<std::string> found;
  for (const auto& [key, name] : names_) {
    if (variables.contains(key)) {
      found.push_back(name);
    }
  }
  return found;
}

}  // namespace gridtune::cli
