// Reads the values of a TOML file, with errors that give the file, the line and the key.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/formats/expression/expression.hpp"

// toml++ asserts that a key follows "[" before it reports that none does. Its option TOML_ASSERT
// turns such assertions off, but under NDEBUG it ignores that and has Clang assume them instead.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

namespace gridtune {

/// A view of one value. Asking for the wrong kind throws `Error`.
class TomlValue {
 public:
  TomlValue(const toml::node& node, std::string file, std::string key)
      : node_(&node), file_(std::move(file)), key_(std::move(key)) {}

  [[nodiscard]] Place place() const;
  [[noreturn]] void refuse(std::string_view why) const;

  [[nodiscard]] bool is_text() const { return node_->is_string(); }
  [[nodiscard]] bool is_table() const { return node_->is_table(); }
  [[nodiscard]] bool is_list() const { return node_->is_array(); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  /// A number, a truth value or text, as it is.
  [[nodiscard]] Value scalar() const;
  /// Text is an expression, and anything else a constant.
  [[nodiscard]] Expression expression(std::span<const std::string> names = {}) const;
  /// The index of its text among `words`.
  [[nodiscard]] std::size_t choice(std::initializer_list<std::string_view> words) const;
  /// A value that is no list counts as a list of one.
  [[nodiscard]] std::vector<TomlValue> items(std::size_t least = 0,
                                             std::size_t most = SIZE_MAX) const;

  /// A table's keys and values, in the order of the file.
  [[nodiscard]] std::vector<std::pair<std::string, TomlValue>> entries() const;
  /// Throws if the table has any other key.
  void allow_only(std::initializer_list<std::string_view> keys) const;
  [[nodiscard]] std::optional<TomlValue> find(const std::string& key) const;
  [[nodiscard]] TomlValue at(const std::string& key) const;

 private:
  const toml::node* node_;
  std::string file_;
  std::string key_;
};

/// `text` is UTF-8, as from `plain_text`. `file` names it in errors.
toml::table parse_toml(const std::string& text, const std::string& file);

}  // namespace gridtune
