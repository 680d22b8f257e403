#include "client/model/parse.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

using Number = std::optional<std::uint64_t>;

/// Anything past the largest extent sticks at one more than it.
std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? max_extent + 1
                                                : std::min(product, max_extent + 1);
}

std::uint64_t power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(exponent, 64); ++i) {
    result = times(result, base);
  }
  return result;
}

Number digits(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (text.empty() || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return error == std::errc{} ? std::min(value, max_extent + 1) : max_extent + 1;
}

/// "1.5" times `unit`, exactly; nothing if that is no whole number.
Number scaled(std::string_view decimal, std::uint64_t unit) {
  const std::size_t point = decimal.find('.');
  if (point == std::string_view::npos) {
    const Number whole = digits(decimal);
    return whole ? Number{times(*whole, unit)} : std::nullopt;
  }
  const Number whole = digits(decimal.substr(0, point));
  const Number fraction = digits(decimal.substr(point + 1));
  const std::uint64_t denominator = power(10, decimal.size() - point - 1);
  if (!whole || !fraction || denominator > max_extent) {
    return std::nullopt;
  }
  const auto part = static_cast<__uint128_t>(*fraction) * unit;
  if (part % denominator != 0) {
    return std::nullopt;
  }
  return std::min(times(*whole, unit) + static_cast<std::uint64_t>(part / denominator),
                  max_extent + 1);
}

Number extent(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 9> suffixes{{
      {"Ki", 1ULL << 10U},
      {"Mi", 1ULL << 20U},
      {"Gi", 1ULL << 30U},
      {"Ti", 1ULL << 40U},
      {"k", 1'000},
      {"K", 1'000},
      {"M", 1'000'000},
      {"G", 1'000'000'000},
      {"T", 1'000'000'000'000},
  }};
  for (const auto& [suffix, unit] : suffixes) {
    if (text.ends_with(suffix)) {
      return scaled(text.substr(0, text.size() - suffix.size()), unit);
    }
  }
  const std::size_t mark = text.find_first_of("^eE");
  if (mark == std::string_view::npos) {
    return scaled(text, 1);
  }
  const bool is_power = text[mark] == '^';
  const bool plus = !is_power && text.substr(mark + 1).starts_with('+');
  const Number exponent = digits(text.substr(mark + (plus ? 2 : 1)));
  if (!exponent) {
    return std::nullopt;
  }
  if (!is_power) {
    return scaled(text.substr(0, mark), power(10, *exponent));
  }
  const Number base = digits(text.substr(0, mark));
  return base ? Number{power(*base, *exponent)} : std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

Number milliseconds(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 7> units{{
      {"ms", 1},
      {"s", 1'000},
      {"m", 60'000},
      {"min", 60'000},
      {"h", 3'600'000},
      {"d", 86'400'000},
      {"w", 604'800'000},
  }};
  constexpr std::string_view numeric = "0123456789.";
  std::uint64_t total = 0;
  while (!text.empty()) {
    const std::size_t unit_start = std::min(text.find_first_not_of(numeric), text.size());
    const std::size_t end = std::min(text.find_first_of(numeric, unit_start), text.size());
    const std::string_view name = trimmed(text.substr(unit_start, end - unit_start));
    const auto* unit = std::find_if(units.begin(), units.end(),
                                    [name](const auto& entry) { return entry.first == name; });
    const Number part =
        unit != units.end() ? scaled(text.substr(0, unit_start), unit->second) : std::nullopt;
    if (!part) {
      return std::nullopt;
    }
    total = std::min(total + *part, max_extent);
    text.remove_prefix(end);
  }
  return total;
}

}  // namespace

TypedSize parse_size(std::string_view text) {
  TypedSize typed{{}, 0};
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("xX", start), text.size());
    const std::string_view part = trimmed(text.substr(start, end - start));
    if (part.starts_with('-') && extent(part.substr(1))) {
      throw UsageError("size \"{}\" is negative", printable(text));
    }
    const Number value = extent(part);
    if (!value) {
      throw UsageError(
          "\"{}\" is not a size: write a whole number such as 1000000, 1e6, 2^20, 4Mi or 1920x1080",
          printable(text));
    }
    if (*value > max_extent) {
      throw UsageError("size \"{}\" is above the limit of 2^63-1", printable(text));
    }
    if (typed.dimensions == 3) {
      throw UsageError("size \"{}\" has more than three axes", printable(text));
    }
    typed.size[typed.dimensions++] = *value;
    start = end + 1;
  }
  return typed;
}

std::uint64_t parse_bytes(std::string_view text) try {
  std::string number{text.substr(0, text.size() - (text.ends_with('B') ? 1 : 0))};
  std::erase(number, ' ');
  const TypedSize bytes = parse_size(number);
  return bytes.dimensions == 1 && bytes.size.x != 0 ? bytes.size.x : throw Error("");
} catch (const Error&) {  // Its advice is about sizes of problems.
  throw UsageError("\"{}\" is not an amount of memory, such as \"4GiB\" or \"512MiB\"", text);
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  constexpr std::uint64_t ten_years = 3653ULL * 86'400'000;
  const Number total = milliseconds(trimmed(text));
  if (!total || trimmed(text).empty()) {
    throw UsageError("\"{}\" is not a duration: write it with a unit, such as 250ms, 30s, 6h or 1d",
                     printable(text));
  }
  if (*total == 0 || *total > ten_years) {
    throw UsageError("duration \"{}\" must be more than zero and at most ten years",
                     printable(text));
  }
  return std::chrono::milliseconds{static_cast<std::int64_t>(*total)};
}

}  // namespace gridtune
