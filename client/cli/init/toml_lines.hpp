// The pieces of TOML that a draft is written in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune::cli {

inline constexpr const char* blank_value = "\"?\"";

std::string toml_string(const std::string& text);
/// A number stands as it is, other text is quoted, and nothing is a blank.
std::string toml_expression(const std::optional<std::string>& text);
std::string toml_list(const std::vector<std::string>& values);
/// "256" or "[32, 8]".
std::string toml_block(Dim3 block);

/// An inline table on a line of its own.
class TableLine {
 public:
  explicit TableLine(const std::string& name) { add("name", toml_string(name)); }

  void add(const std::string& key, const std::string& value) {
    pairs_.push_back(key + " = " + value);
  }
  /// With no text, the value is a blank, and `why_not` goes into the line's comment.
  void add(const std::string& key, const std::optional<std::string>& text,
           const std::string& why_not);
  void remark(const std::string& text);

  [[nodiscard]] std::string text(const std::string& indent = "  ") const;

 private:
  std::vector<std::string> pairs_;
  std::vector<std::string> remarks_;
};

}  // namespace gridtune::cli
