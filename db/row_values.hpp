// Values that span several columns of a row, from `column` on.
#pragma once

#include "client/model/keys/identity.hpp"
#include "db/sqlite.hpp"

namespace gridtune {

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
