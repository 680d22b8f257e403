#include "client/cli/text/text_table.hpp"

#include <algorithm>
#include <utility>

#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

}  // namespace

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

void TextTable::add(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) {
    cell = printable(cell);
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::text() const {
  std::vector<std::size_t> widths(columns_.size());
  std::vector<std::string> titles;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    titles.push_back(columns_[i].title);
    for (const auto& row : rows_) {
      if (!row[i].empty()) {
        widths[i] = std::max({widths[i], text_width(row[i]), text_width(titles[i])});
      }
    }
  }
  const auto lay_out = [&](const std::vector<std::string>& cells) {
    std::string row;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] != 0) {
        const std::string padding(widths[i] - text_width(cells[i]), ' ');
        row += columns_[i].align == Align::left ? cells[i] + padding : padding + cells[i];
        row += "  ";
      }
    }
    row.erase(row.find_last_not_of(' ') + 1);
    return row.empty() ? row : row + '\n';
  };
  std::string table = lay_out(titles);
  for (const auto& row : rows_) {
    table += lay_out(row);
  }
  return table;
}

std::size_t text_width(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string_view clipped(std::string_view text, std::size_t width) {
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (starts_character(text[end]) && width-- == 0) {
      return text.substr(0, end);
    }
  }
  return text;
}

std::string line(std::string_view text) { return printable(text) + '\n'; }

}  // namespace gridtune::cli
