#include "client/protocol/json_fields.hpp"

#include <algorithm>
#include <cmath>

void nlohmann::adl_serializer<gridtune::ParameterValue>::to_json(
    json& out, const gridtune::ParameterValue& value) {
  std::visit([&out](const auto& plain) { out = plain; }, value);
}

void nlohmann::adl_serializer<gridtune::ParameterValue>::from_json(
    const json& in, gridtune::ParameterValue& value) {
  if (in.is_boolean()) {
    value = in.get<bool>();
  } else if (in.is_number_float() ||
             (in.is_number_unsigned() && in.get<std::uint64_t>() > INT64_MAX)) {
    value = in.get<double>();
  } else if (in.is_number()) {
    value = in.get<std::int64_t>();
  } else {
    value = in.is_string() ? in.get<std::string>() : gridtune::dump(in);
  }
}

namespace gridtune {
namespace {

/// Up to here, a double holds every whole number.
constexpr double exact_doubles = 0x1p53;

std::string shown(const Json& json) {
  return json.is_number() ? dump(json) : std::string{json.type_name()};
}

}  // namespace

void rethrow_at_key(std::string_view key) {
  try {
    throw;
  } catch (const FieldError& error) {
    throw FieldError("{}.{}", key, error.what());
  } catch (const std::exception& error) {
    throw FieldError("{}: {}", key, json_complaint(error));
  }
}

void check_integer(const Json& json, std::int64_t least, std::uint64_t most) {
  bool fits = false;
  if (json.is_number_unsigned()) {
    fits = json.get<std::uint64_t>() <= most;
  } else if (json.is_number()) {
    const auto real = json.get<double>();
    if (json.is_number_integer() || (std::abs(real) <= exact_doubles && real == std::floor(real))) {
      const auto whole = json.get<std::int64_t>();
      fits = whole >= least && std::cmp_less_equal(whole, most);
    }
  }
  if (!fits) {
    throw Error("expected a whole number from {} to {}, not {}", least, most, shown(json));
  }
}

const Json* find_field(const Json& json, const char* key) {
  if (!json.is_object()) {
    throw Error("expected a JSON object with \"{}\", not {}", key, shown(json));
  }
  const auto found = json.find(key);
  return found != json.end() ? &*found : nullptr;
}

const Json& required_field(const Json& json, const char* key) {
  const Json* found = find_field(json, key);
  if (found == nullptr) {
    throw FieldError("{}: it is missing", key);
  }
  return *found;
}

std::size_t word_index(const Json& json, std::initializer_list<std::string_view> words) {
  if (!json.is_string()) {
    throw Error("expected a word such as \"{}\", not {}", *words.begin(), shown(json));
  }
  const auto& word = json.get_ref<const std::string&>();
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) {
    throw Error("unknown word \"{}\"; expected one such as \"{}\"", word, *words.begin());
  }
  return static_cast<std::size_t>(found - words.begin());
}

void check_json_nesting(std::string_view text) {
  constexpr int max_json_depth = 32;  // our deepest document has 9 levels
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      in_string = c != '"';
      i += c == '\\' ? 1 : 0;
    } else if (c == '"') {
      in_string = true;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{') {
      ++depth;
    }
    if (depth > max_json_depth) {
      throw Error("its JSON is nested deeper than the limit of {} levels", max_json_depth);
    }
  }
}

}  // namespace gridtune
