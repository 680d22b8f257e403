#include "client/model/kernel_name.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "client/model/text.hpp"

namespace gridtune {
namespace {

int nesting_of(char c) { return (c == '(' || c == '<' ? 1 : 0) - (c == ')' || c == '>' ? 1 : 0); }

/// Where the bracket at `close` is opened.
std::size_t opening_of(const std::string& text, std::size_t close) {
  int depth = 0;
  for (std::size_t i = close + 1; i-- > 0;) {
    depth += nesting_of(text[i]);
    if (depth == 0) {
      return i;
    }
  }
  return std::string::npos;
}

std::string without_private_namespaces(std::string text) {
  for (const char* start : {"(anonymous namespace)", "_INTERNAL_", "_GLOBAL__N_"}) {
    for (std::size_t at = 0, end = 0; (at = text.find(start)) != std::string::npos &&
                                      (end = text.find("::", at)) != std::string::npos;) {
      text.erase(at, end + 2 - at);
    }
  }
  return text;
}

/// The demangler writes a function that is a template argument as "&(halve(float))".
std::string with_plain_addresses(std::string text) {
  for (std::size_t close = text.size(); close-- > 1;) {
    if (text[close] != ')' || text[close - 1] != ')') {
      continue;
    }
    const std::size_t open = opening_of(text, close);
    if (open != std::string::npos && open > 0 && text[open - 1] == '&') {
      std::string function = text.substr(open + 1, opening_of(text, close - 1) - open - 1);
      // That of a template begins with its result's type.
      function.erase(0, function.rfind(' ', function.find('<')) + 1);
      text.replace(open - 1, close + 2 - open, function);
      close = open;
    }
  }
  return text;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

std::string without_result_type(const std::string& function) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < function.size(); ++i) {
    depth += nesting_of(function[i]);
    start = depth == 0 && function[i] == ' ' && function[i + 1] != '<' ? i + 1 : start;
  }
  return function.substr(start);
}

}  // namespace

std::string KernelName::brief() const {
  const std::string plain = function.substr(0, function.find('<'));
  return plain.substr(plain.rfind(':') + 1);
}

std::string KernelName::unqualified() const {
  return brief() + function.substr(std::min(function.find('<'), function.size()));
}

std::string KernelName::declaration() const {
  return has_parameter_list ? fmt::format("{}({})", function, fmt::join(parameter_types, ", "))
                            : function;
}

std::string KernelName::address() const {
  return has_parameter_list
             ? fmt::format("(void (*)({}))&{}", fmt::join(parameter_types, ", "), function)
             : '&' + function;
}

KernelName kernel_name(const std::string& text) {
  const std::string whole = without_private_namespaces(demangled(text));
  const std::size_t open =
      whole.ends_with(')') ? opening_of(whole, whole.size() - 1) : std::string::npos;
  KernelName name{with_plain_addresses(without_result_type(whole.substr(0, open))),
                  open != std::string::npos};
  int depth = 0;
  for (std::size_t i = open + 1; name.has_parameter_list && i + 1 < whole.size(); ++i) {
    depth += nesting_of(whole[i]);
    const bool separates = depth == 0 && whole[i] == ',';
    if (separates || name.parameter_types.empty()) {
      name.parameter_types.emplace_back();
    }
    if (std::string& type = name.parameter_types.back();
        !separates && (whole[i] != ' ' || !type.empty())) {
      type += whole[i];
    }
  }
  return name;
}

NameMatch match_name(const std::string& symbol, const std::string& wanted) {
  const KernelName name = kernel_name(symbol);
  const std::string pattern = without_spaces(kernel_name(wanted).declaration());
  const std::string full = without_spaces(name.declaration());
  const auto matches = [&pattern](const std::string& spelling) {
    const std::string text = without_spaces(spelling);
    return text == pattern || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  };
  if (symbol == wanted || full == pattern || matches(name.function)) {
    return NameMatch::exact;
  }
  return matches(name.function.substr(0, name.function.find('<'))) || matches(name.brief()) ||
                 matches(name.unqualified()) || full.ends_with("::" + pattern)
             ? NameMatch::loose
             : NameMatch::none;
}

}  // namespace gridtune
