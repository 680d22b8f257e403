// Columns of text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gridtune::cli {

enum class Align : std::uint8_t { left, right };

struct Column {
  std::string title;
  Align align = Align::left;
};

/// Cells may hold any bytes: they are made printable here. A column with no text is left out.
class TextTable {
 public:
  explicit TextTable(std::vector<Column> columns);

  /// Missing cells at the end are empty.
  void add(std::vector<std::string> cells);

  [[nodiscard]] std::string text() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

/// The width of printable UTF-8, taking each character as one column.
std::size_t text_width(std::string_view text);

/// The first `width` characters of printable UTF-8.
std::string_view clipped(std::string_view text, std::size_t width);

/// `text` made printable, and a newline.
std::string line(std::string_view text);

}  // namespace gridtune::cli
