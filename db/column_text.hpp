// Values as the text of a column: JSON for nested detail, and the bare JSON word for an enum.
// column_text.cpp lists the types, and is the store's only use of the JSON library.
#pragma once

#include <string>

#include "client/model/keys/identity.hpp"
#include "db/sqlite.hpp"

namespace gridtune {

template <class T>
std::string to_column(const T& value);

template <class T>
T from_column(const std::string& text);

// These read values that may span several columns of a row, from `column` on.
inline std::uint32_t uint32_at(const sqlite::Statement& row, int column) {
  return static_cast<std::uint32_t>(row.integer(column));
}

inline Dim3 dim3_at(const sqlite::Statement& row, int column) {
  return {uint32_at(row, column), uint32_at(row, column + 1), uint32_at(row, column + 2)};
}

inline Size size_at(const sqlite::Statement& row, int column) {
  return {row.integer(column), row.integer(column + 1), row.integer(column + 2)};
}

/// Name, compute major, compute minor and SM count.
inline DeviceModel model_at(const sqlite::Statement& row, int column) {
  return {row.text(column), uint32_at(row, column + 1), uint32_at(row, column + 2),
          uint32_at(row, column + 3)};
}

/// SQL for the date of a row of winners, joined with its result. An import keeps its own.
inline constexpr std::string_view decided_column = "iif(cause = 'imported', finished, since)";

}  // namespace gridtune
