// Markup that users' text cannot break out of.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "client/model/text.hpp"

namespace gridtune::cli {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    const bool special = std::string_view{"&<>\"'"}.find(c) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string{c};
  }
  return safe;
}

template <class Value>
auto as_markup(const Value& value) {
  if constexpr (std::is_same_v<Value, Html>) {
    return std::string_view{value.markup};
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return escaped(value);
  }
}

/// Formats `values` into `markup`, and escapes each one that is text and not `Html`.
template <class... Values>
Html html(fmt::format_string<decltype(as_markup(std::declval<Values>()))...> markup,
          const Values&... values) {
  return {fmt::format(markup, as_markup(values)...)};
}

}  // namespace gridtune::cli
