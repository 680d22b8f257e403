#include "client/formats/manifest/blanks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/formats/manifest/source_text.hpp"
#include "client/formats/manifest/toml_section.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

/// Elsewhere in `kernel`, a question mark is a wildcard or an operator.
bool has_blank_template_argument(std::string_view kernel) {
  const std::vector<std::string_view> tokens = tokens_of(kernel);
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i] == "?" && (tokens[i - 1] == "<" || tokens[i - 1] == ",") &&
        (tokens[i + 1] == ">" || tokens[i + 1] == ",")) {
      return true;
    }
  }
  return false;
}

/// Names the table at `number`, from 1, in the list `key`: `argument "y"`, or `axis 2`.
std::string listed_table_words(const toml::table& table, const std::string& key,
                               std::size_t number) {
  static const std::map<std::string, std::string> nouns{
      {"arguments", "argument"}, {"fields", "field"}, {"constants", "constant"}, {"axes", "axis"}};
  const std::string& noun = nouns.contains(key) ? nouns.at(key) : key;
  const std::string name = table["name"].value_or(std::string{"?"});
  return name == "?" ? fmt::format("{} {}", noun, number) : fmt::format("{} \"{}\"", noun, name);
}

/// `owner` is empty, or such as ` of argument "y"`.
void collect_blanks(const toml::node& node, const std::string& key, const std::string& owner,
                    std::vector<Blank>& blanks) {
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, value] : *table) {
      collect_blanks(value, fmt::format("{}{}{}", key, key.empty() ? "" : ".", name.str()), owner,
                     blanks);
    }
  } else if (const toml::array* list = node.as_array()) {
    for (std::size_t number = 0; const toml::node& item : *list) {
      ++number;
      if (const toml::table* listed = item.as_table()) {
        collect_blanks(item, "", " of " + listed_table_words(*listed, key, number) + owner, blanks);
      } else {
        collect_blanks(item, key, owner, blanks);
      }
    }
  } else if (const auto text = node.value_exact<std::string>(); text == "?") {
    blanks.push_back({node.source().begin.line, key + owner});
  } else if (text && key == "kernel" && has_blank_template_argument(*text)) {
    blanks.push_back({node.source().begin.line, "template arguments of kernel"});
  }
}

}  // namespace

std::vector<Blank> find_blanks(const std::string& text, const std::string& file) {
  std::vector<Blank> blanks;
  collect_blanks(parse_toml(text, file), "", "", blanks);
  std::ranges::stable_sort(blanks, {}, &Blank::line);
  blanks.erase(std::ranges::unique(blanks).begin(), blanks.end());
  return blanks;
}

void refuse_blanks(const std::string& text, const std::string& file) {
  std::vector<std::string> places;
  for (const auto& [line, key] : find_blanks(text, file)) {
    places.push_back(fmt::format("line {}: {}", line, printable(key)));
  }
  if (!places.empty()) {
    throw Error("{}: fill in {} marked \"?\": {}", file,
                places.size() == 1 ? "the blank that is" : "the blanks that are",
                fmt::join(places, "; "));
  }
}

}  // namespace gridtune
