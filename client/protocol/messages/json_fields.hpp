// Defines JSON conversions. Include it wherever a `Json` value is built or read.
#pragma once

#include <nlohmann/json.hpp>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "error.hpp"
#include "json.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json(nullptr);
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>{in.get<T>()};
  }
};

namespace gridtune {

/// Text that is not UTF-8 is mended rather than thrown on.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// A missing key leaves the field as it is, so that messages and files can grow.
template <class T>
void read_field(const Json& json, const char* key, T& field) {
  if (!json.is_object()) {
    throw Error("expected a JSON object with \"{}\", not {}", key, json.type_name());
  }
  if (const auto found = json.find(key); found != json.end()) {
    found->get_to(field);
  }
}

inline std::size_t word_index(const Json& json, std::initializer_list<std::string_view> words) {
  const auto& word = json.get_ref<const std::string&>();
  const auto* found = std::find(words.begin(), words.end(), word);
  if (found == words.end()) {
    throw Error("unknown word \"{}\"; expected one such as \"{}\"", word, *words.begin());
  }
  return static_cast<std::size_t>(found - words.begin());
}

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
