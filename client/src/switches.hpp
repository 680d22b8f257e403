// The environment's say in what a handle serves. Read once, when it is opened.
#pragma once

#include <string>

namespace gridtune::client {

struct Switches {
  bool disable = false;  ///< GRIDTUNE_DISABLE: serve defaults
  bool log = false;      ///< GRIDTUNE_LOG: explain first answers on standard error
  bool require = false;  ///< GRIDTUNE_REQUIRE: a kernel without winners is an error
  std::string table;     ///< GRIDTUNE_TABLE: read this table alone
};

Switches read_switches();

}  // namespace gridtune::client
