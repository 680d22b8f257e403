// The environment variables that affect what a handle serves. They are read when it is opened.
#pragma once

#include <string>

#include <gridtune/gridtune.h>

namespace gridtune::client {

struct Switches {
  bool disable = false;      ///< GRIDTUNE_DISABLE: serve defaults
  bool log = false;          ///< GRIDTUNE_LOG: explain first answers on standard error
  bool require = false;      ///< GRIDTUNE_REQUIRE: a kernel without winners is an error
  bool no_rewrites = false;  ///< GRIDTUNE_NO_REWRITES: launch no rewritten code
  std::string table;         ///< GRIDTUNE_TABLE: read this table alone

  /// The table to read in place of the usual ones, or null.
  [[nodiscard]] const char* named_table(const gridtune_options& options) const {
    return options.table != nullptr || table.empty() ? options.table : table.c_str();
  }
};

Switches read_switches();

}  // namespace gridtune::client
