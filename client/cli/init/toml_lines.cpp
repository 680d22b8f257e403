#include "client/cli/init/toml_lines.hpp"

#include "client/cli/text/phrases.hpp"
#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {

/// TOML accepts JSON's strings.
std::string toml_string(const std::string& text) { return dump(text); }

std::string toml_expression(const std::optional<std::string>& text) {
  if (!text) {
    return blank_value;
  }
  return Json::accept(*text) && Json::parse(*text).is_number() ? *text : toml_string(*text);
}

std::string toml_list(const std::vector<std::string>& values) { return '[' + joined(values) + ']'; }

std::string toml_block(Dim3 block) {
  std::vector<std::string> sides{std::to_string(block.x), std::to_string(block.y),
                                 std::to_string(block.z)};
  sides.resize(block.z != 1 ? 3 : (block.y != 1 ? 2 : 1));
  return sides.size() == 1 ? sides[0] : toml_list(sides);
}

void TableLine::add(const std::string& key, const std::optional<std::string>& text,
                    const std::string& why_not) {
  add(key, toml_expression(text));
  if (!text) {
    remark(why_not);
  }
}

void TableLine::remark(const std::string& text) { add_once(remarks_, printable(text)); }

std::string TableLine::text(const std::string& indent) const {
  return fmt::format("{}{{ {} }},{}{}\n", indent, joined(pairs_), remarks_.empty() ? "" : "  # ",
                     joined(remarks_, "; "));
}

}  // namespace gridtune::cli
