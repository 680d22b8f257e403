#include "client/cli/init/host/host_frame.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/formats/manifest/source_text.hpp"

namespace gridtune::cli {
namespace {

constexpr auto no_position = std::string_view::npos;

bool is_number(std::string_view operand) {
  return !operand.empty() &&
         (std::isdigit(static_cast<unsigned char>(operand[0])) != 0 || operand[0] == '-');
}

/// GCC names the register that it loads a variable `ID` into "ID.3_7", and the variable "IDD.85".
bool has_serial(std::string_view operand) {
  const std::size_t mark = operand.find("D.");
  const std::size_t end =
      mark == no_position ? mark : operand.find_first_not_of("0123456789", mark + 2);
  return mark != no_position && (end == no_position || operand[end] != '_');
}

/// "n" of the register "n_12(D)".
std::string_view variable_behind(std::string_view name) { return name.substr(0, name.rfind('_')); }

/// "ne_1" of "*12.ne[1]".
std::string readable_name(const std::string& origin) {
  std::string name{gimple::without_serial(origin)};
  if (const std::size_t end = origin.find_first_of(".[", name.size() + 2); end != no_position) {
    name += origin.substr(end);
  }
  name.erase(0, name.find_last_of(".:") + 1);
  std::ranges::replace(name, '[', '_');
  std::erase(name, ']');
  return name;
}

}  // namespace

HostValue HostInputs::at(const std::string& origin) {
  if (origin.starts_with(HostMemory::zeros)) {
    return {};
  }
  const auto [found, is_new] = known_.try_emplace(origin);
  if (is_new) {
    found->second = values.add(
        {.name = readable_name(origin), .is_lost = origin.starts_with(HostMemory::lost)});
  }
  return {found->second};
}

std::string HostInputs::new_origin(bool is_lost) {
  return fmt::format("{}{}:", is_lost ? HostMemory::lost : "", ++origins_);
}

bool HostFrame::is_in_memory(std::string_view operand) {
  return !operand.starts_with('&') && !operand.starts_with('"') && !is_number(operand) &&
         (operand.find_first_of("*<>[") != no_position || has_serial(operand));
}

ptx::Value HostFrame::number(const HostValue& value) {
  // An address is some number that is not zero.
  return value.place.empty() ? value.number : ptx::one;
}

std::string HostFrame::pointee(const HostValue& pointer) {
  if (!pointer.place.empty()) {
    return pointer.place;
  }
  const VariableSet used = values_.variables_in(pointer.number);
  const bool is_lost = std::ranges::any_of(
      used, [this](std::size_t each) { return values_.variables[each].is_lost; });
  return fmt::format("{}*{}:", is_lost ? HostMemory::lost : "", pointer.number);
}

HostValue HostFrame::load(const std::string& place) {
  const HostValue* known = memory_.find(place);
  return known != nullptr ? *known : inputs_.at(memory_.origin_of(place));
}

/// An element at an index that varies is one of the array's values, if all of those are known.
std::string HostFrame::element_of(const std::string& array, std::string_view index) {
  if (const auto known = values_.graph().constant(number(read(index)))) {
    return fmt::format("{}[{}]", array, *known);
  }
  std::vector<std::int64_t> choices;
  while (const HostValue* element = memory_.find(fmt::format("{}[{}]", array, choices.size()))) {
    const auto known = values_.graph().constant(element->number);
    if (!known || !element->place.empty()) {
      return inputs_.new_origin(true);
    }
    choices.push_back(*known);
  }
  std::string place = fmt::format("{}[at {}]", array, number(read(index)));
  if (!choices.empty() && memory_.find(place) == nullptr) {
    memory_.entries[place] = {values_.add({.name = readable_name(array), .choices = choices})};
  }
  return place;
}

std::string HostFrame::place_of(std::string_view reference) {
  std::string place;
  std::size_t end = 0;
  if (reference.starts_with("MEM")) {  // MEM[(type)pointer + 8B]
    const std::size_t open = reference.find("[(");
    end = open + 1;
    for (int depth = 0; open != no_position && end < reference.size(); ++end) {
      depth += (reference[end] == '(' ? 1 : 0) - (reference[end] == ')' ? 1 : 0);
      if (depth == 0) {
        break;
      }
    }
    const std::size_t close = reference.find(']', end);
    if (open == no_position || close == no_position || reference.find(" + ", end) < close) {
      return inputs_.new_origin(true);
    }
    place = pointee(read(reference.substr(end + 1, close - end - 1)));
    end = close + 1;
  } else if (reference.starts_with('*')) {
    return pointee(read(reference.substr(1)));
  } else if (reference.starts_with("(*")) {
    end = reference.rfind(')') + 1;
    place = pointee(read(reference.substr(2, std::max<std::size_t>(end, 3) - 3)));
  } else if (const std::size_t arrow = reference.find("->"); arrow != no_position) {
    place = pointee(read(reference.substr(0, arrow)));
    end = arrow + 1;
  } else {
    const std::size_t serial = reference.starts_with('<') ? no_position : reference.find("D.");
    end = reference.find_first_of(".[", serial == no_position ? 0 : serial + 2);
    place = reference.substr(0, end);
  }
  while (end < reference.size()) {
    const std::size_t start = end + 1;
    if (reference[end] == '[') {
      end = std::min(reference.find(']', start), reference.size()) + 1;
      place = element_of(place, reference.substr(start, end - start - 1));
    } else {
      const std::size_t serial = std::min(reference.find("D.", start), reference.size());
      end = reference.find_first_of(".[", serial + 2);
      // A base class is a member with no name.
      place += serial == start ? "" : '.' + std::string{reference.substr(start, serial - start)};
    }
  }
  return place;
}

HostValue HostFrame::read(std::string_view operand) {
  if (operand.starts_with('&')) {
    return {.place = operand.starts_with("&\"") ? "text" : place_of(operand.substr(1))};
  }
  if (operand.starts_with('"')) {
    return {.place = "text"};
  }
  if (is_number(operand)) {
    const std::string digits{operand};
    return {operand.find_first_of("e.") != no_position
                ? values_.real(std::strtod(digits.c_str(), nullptr))
                : values_.graph().number(
                      static_cast<std::int64_t>(std::strtoull(digits.c_str(), nullptr, 10)))};
  }
  if (const auto found = registers_.find(operand); found != registers_.end()) {
    return found->second;
  }
  if (!operand.ends_with("(D)")) {
    return operand == "NULL" ? HostValue{} : HostValue{values_.lost()};
  }
  const auto given = parameters_.find(variable_behind(operand));
  return given != parameters_.end() ? given->second
                                    : inputs_.at(origin_ + std::string{variable_behind(operand)});
}

HostValue HostFrame::argument(std::string_view operand) {
  return is_in_memory(operand) ? HostValue{.place = place_of(operand)} : read(operand);
}

HostValue HostFrame::named(std::string_view name, const HostValue& value) {
  const auto known = values_.graph().constant(value.number);
  const bool is_temporary = name.empty() || name.find_first_of(".[*>") != no_position;
  return known > 1 && !is_temporary
             ? HostValue{values_.add({.name = std::string{name}, .value = known})}
             : value;
}

void HostFrame::receive(const gimple::Parameter& parameter, HostValue value, bool names_constant) {
  const std::string place{parameter.name};
  if (!parameter.is_pointer && !value.place.empty() && value.place != "text") {
    memory_.copy(place, value.place);
    return;
  }
  const std::string_view name = gimple::without_serial(parameter.name);
  value = names_constant ? named(name, value) : value;
  parameters_[name] = memory_.entries[place] = value;
}

void HostFrame::set(std::string_view target, const HostValue& value) {
  if (is_in_memory(target)) {
    const std::string place = place_of(target);
    memory_.entries[place] = value;
  } else {
    registers_[target] = value;
  }
}

void HostFrame::assign(const gimple::Statement& statement) {
  const std::string_view code = statement.operands[0];
  const std::string_view target = statement.operands[1];
  const std::string_view source = statement.operands[2];
  if (code == "constructor") {
    source == "{}" ? memory_.overwrite(place_of(target), std::string{HostMemory::zeros})
                   : memory_.erase(place_of(target));
  } else if (code == "integer_cst") {
    const bool is_plain = target.find("D.") == target.rfind("D.") && !target.ends_with(']');
    set(target, named(is_in_memory(target) ? (is_plain ? gimple::without_serial(target) : "")
                                           : variable_behind(target),
                      read(source)));
  } else if (code == "addr_expr") {
    set(target, argument(source));
  } else if (is_in_memory(source)) {
    is_in_memory(target) ? memory_.copy(place_of(target), place_of(source))
                         : set(target, load(place_of(source)));
  } else if (!code.ends_with("_expr") || code == "nop_expr" || code == "convert_expr") {
    set(target, read(source));
  } else if (const HostValue first = read(source);
             code == "pointer_plus_expr" && !first.place.empty()) {
    set(target, {.place = inputs_.new_origin(memory_.knows_any_of(first.place))});
  } else {
    const std::string_view second = statement.operands[3];
    const auto result = values_.apply(code, left_operand(first, second), number(read(second)));
    set(target, {result ? *result : values_.lost()});
  }
}

/// A pointer that the host code is given, or has allocated, is taken not to be null, unless
/// `may_be_null` says otherwise of the first kind.
ptx::Value HostFrame::left_operand(const HostValue& left, std::string_view right) {
  const auto given = right == "0B" ? values_.variable_of(number(left)) : std::nullopt;
  const auto is_valid = [this](const HostVariable& pointer) {
    return (!pointer.is_lost && !inputs_.may_be_null) || pointer.allocated_bytes ||
           pointer.computed_from;
  };
  return given && is_valid(values_.variables[*given]) ? ptx::one : number(left);
}

ptx::Value HostFrame::branch_condition(std::span<const std::string_view> operands) {
  const auto holds = values_.apply(operands[0], left_operand(argument(operands[1]), operands[2]),
                                   number(argument(operands[2])));
  return values_.truth(holds ? *holds : values_.lost());
}

/// The default comes first, and then such as "case 1: ..." and "case 2 ... 4: ...".
std::vector<ptx::Value> HostFrame::case_conditions(std::span<const std::string_view> operands) {
  ptx::Values& graph = values_.graph();
  const ptx::Value chosen = number(argument(operands[0]));
  std::vector<ptx::Value> conditions{ptx::one};
  for (const std::string_view each : operands.subspan(2)) {
    const std::vector<std::string_view> words = tokens_of(each.substr(0, each.find(':')));
    const auto end = [&](std::size_t word) {
      return argument(words.size() > 1 ? words[word] : "0").number;
    };
    const ptx::Value is_outside =
        graph.either(graph.less(chosen, end(1), ptx::signed_wide),
                     graph.less(end(words.size() - 1), chosen, ptx::signed_wide));
    conditions.push_back(graph.both(conditions[0], graph.negate(is_outside)));
    conditions[0] = graph.both(conditions[0], is_outside);
  }
  return conditions;
}

}  // namespace gridtune::cli
