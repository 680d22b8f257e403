// Defines JSON conversions. Include it wherever a `Json` value is built or read.
#pragma once

#include <nlohmann/json.hpp>

#include <concepts>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/model/error.hpp"
#include "client/model/parameter_value.hpp"
#include "client/protocol/json.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json(nullptr);
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>{in.get<T>()};
  }
};

/// What is no number, truth value or text is read as the text of its JSON.
template <>
struct nlohmann::adl_serializer<gridtune::ParameterValue> {
  static void to_json(json& out, const gridtune::ParameterValue& value);
  static void from_json(const json& in, gridtune::ParameterValue& value);
};

namespace gridtune {

/// Text that is not UTF-8 is mended rather than thrown on.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// The error's message, without the tag that the JSON library puts before its own.
inline std::string json_complaint(const std::exception& error) {
  const std::string message = error.what();
  return message.starts_with("[json.") ? message.substr(message.find("] ") + 2) : message;
}

/// Copying or printing JSON recurses, so depth is bounded before the text is parsed.
void check_json_nesting(std::string_view text);

/// Its message begins with the keys that lead to the value, as in "device.model.name: ".
class FieldError : public Error {
 public:
  using Error::Error;
};

/// Call it while handling an error in the value of `key`.
[[noreturn]] void rethrow_at_key(std::string_view key);

/// Throws unless it is a whole number within the bounds. The library would wrap or round it.
void check_integer(const Json& json, std::int64_t least, std::uint64_t most);

/// Null if the key is missing.
const Json* find_field(const Json& json, const char* key);
const Json& required_field(const Json& json, const char* key);

template <class T>
void read_value(const Json& json, T& value) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    check_integer(json, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  }
  json.get_to(value);
}

template <std::integral T>
void read_value(const Json& json, std::optional<T>& value) {
  json.is_null() ? value.reset() : read_value(json, value.emplace());
}

template <std::integral T>
void read_value(const Json& json, std::vector<T>& values) {
  json.get_to(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    read_value(json[i], values[i]);
  }
}

/// A missing key leaves the field as it is, so that messages and files can grow.
template <class T>
void read_field(const Json& json, const char* key, T& field) {
  if (const Json* found = find_field(json, key)) {
    try {
      read_value(*found, field);
    } catch (const std::exception&) {
      rethrow_at_key(key);
    }
  }
}

template <class T>
T read_required(const Json& json, const char* key) {
  required_field(json, key);
  T field{};
  read_field(json, key, field);
  return field;
}

std::size_t word_index(const Json& json, std::initializer_list<std::string_view> words);

}  // namespace gridtune

#define GRIDTUNE_WRITE_FIELD(field) json[#field] = value.field;
#define GRIDTUNE_READ_FIELD(field) ::gridtune::read_field(json, #field, value.field);

/// A struct as an object with these fields.
#define GRIDTUNE_JSON_STRUCT(Type, ...)                                          \
  void to_json(::gridtune::Json& json, const Type& value) {                      \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(GRIDTUNE_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                              \
  void from_json(const ::gridtune::Json& json, Type& value) {                    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(GRIDTUNE_READ_FIELD, __VA_ARGS__))  \
  }                                                                              \
  static_assert(true)

/// An enum that counts from 0 as one of these words. Any other word is an error.
#define GRIDTUNE_JSON_ENUM(Type, ...)                                             \
  void to_json(::gridtune::Json& json, const Type& value) {                       \
    json = std::to_array<const char*>({__VA_ARGS__}).at(static_cast<int>(value)); \
  }                                                                               \
  void from_json(const ::gridtune::Json& json, Type& value) {                     \
    value = static_cast<Type>(::gridtune::word_index(json, {__VA_ARGS__}));       \
  }                                                                               \
  static_assert(true)
