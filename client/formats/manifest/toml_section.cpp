#include "client/formats/manifest/toml_section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

bool is_beyond_ascii(unsigned char byte) { return byte > 0x7f; }

}  // namespace

Place TomlValue::place() const {
  return key_.empty() ? file_ : fmt::format("{}:{}: {}", file_, node_->source().begin.line, key_);
}

void TomlValue::refuse(std::string_view why) const { throw Error("{}: {}", place(), why); }

std::string TomlValue::text() const {
  const auto value = node_->value_exact<std::string>();
  if (!value || value->empty() || value->find('\0') != std::string::npos) {
    refuse("expected text in quotes");
  }
  return *value;
}

bool TomlValue::flag() const {
  if (!node_->is_boolean()) {
    refuse("expected true or false");
  }
  return node_->as_boolean()->get();
}

Value TomlValue::scalar() const {
  if (const auto whole = node_->value_exact<std::int64_t>()) {
    return *whole;
  }
  if (const auto real = node_->value_exact<double>(); real && !std::isnan(*real)) {
    return *real;
  }
  if (!is_text() && !node_->is_boolean()) {
    refuse("expected a number, or text in quotes");
  }
  return is_text() ? Value{text()} : Value{flag()};
}

Expression TomlValue::expression(std::span<const std::string> names) const {
  return is_text() ? Expression{text(), names, place()} : Expression{scalar(), place()};
}

std::size_t TomlValue::choice(std::initializer_list<std::string_view> words) const {
  const auto* found = std::ranges::find(words, text());
  if (found == words.end()) {
    refuse(fmt::format("\"{}\" is none of {}", text(), fmt::join(words, ", ")));
  }
  return static_cast<std::size_t>(found - words.begin());
}

std::vector<TomlValue> TomlValue::items(std::size_t least, std::size_t most) const {
  std::vector<TomlValue> found;
  if (!is_list()) {
    found.push_back(*this);
  } else {
    for (const toml::node& item : *node_->as_array()) {
      found.emplace_back(item, file_, key_);
    }
  }
  if (found.size() < least || found.size() > most) {
    refuse(least == most ? fmt::format("expected a list of {}", least)
                         : fmt::format("expected a list of {} to {}", least, most));
  }
  return found;
}

std::vector<std::pair<std::string, TomlValue>> TomlValue::entries() const {
  if (!is_table()) {
    refuse("expected a table of keys and values");
  }
  std::vector<std::pair<std::string, TomlValue>> found;
  for (const auto& [key, value] : *node_->as_table()) {
    const std::string name{key.str()};
    found.emplace_back(name, TomlValue{value, file_, key_.empty() ? name : key_ + "." + name});
  }
  std::ranges::sort(found, [](const auto& a, const auto& b) {
    return a.second.node_->source().begin < b.second.node_->source().begin;
  });
  return found;
}

void TomlValue::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::count(keys, key) == 0) {
      value.refuse(
          fmt::format("unknown key; those that belong here are {}", fmt::join(keys, ", ")));
    }
  }
}

std::optional<TomlValue> TomlValue::find(const std::string& key) const {
  for (auto& [name, value] : entries()) {
    if (name == key) {
      return std::move(value);
    }
  }
  return std::nullopt;
}

TomlValue TomlValue::at(const std::string& key) const {
  std::optional<TomlValue> value = find(key);
  if (!value) {
    refuse(fmt::format("the key \"{}\" is missing", key));
  }
  return std::move(*value);
}

toml::table parse_toml(const std::string& text, const std::string& file) {
  // toml++ has undefined behaviour where it asks whether a letter such as é is white space. It asks
  // outside strings and comments, where "?" is an error too, so a copy in ASCII is parsed first.
  // It also asks after a backslash in a multi-line string, so there the copy gets a control
  // character.
  std::string ascii = text;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_beyond_ascii(text[i])) {
      const std::size_t before = text.find_last_not_of(" \t\n", i - 1);
      const bool continues_line = i > 0 && before < i && text[before] == '\\' &&
                                  std::count(&text[before], &text[i], '\n') > 0;
      ascii[i] = continues_line ? '\1' : '?';
    }
  }
  try {
    toml::table table = toml::parse(ascii);
    return ascii == text ? std::move(table) : toml::parse(text);
  } catch (const toml::parse_error& error) {
    const auto number = error.source().begin.line;
    std::istringstream lines{text};
    std::string line;
    for (std::size_t n = 0; n < number; ++n) {
      std::getline(lines, line);
    }
    std::string key;
    if (line.find('=') != std::string::npos) {
      std::istringstream{line.substr(0, line.find('='))} >> key;
    }
    throw Error("{}:{}: {}{}{}", file, number, key.empty() ? "" : key + ": ", error.description(),
                std::ranges::any_of(line, is_beyond_ascii)
                    ? "; characters beyond ASCII must be in quotes, and not follow a backslash"
                    : "");
  }
}

}  // namespace gridtune
