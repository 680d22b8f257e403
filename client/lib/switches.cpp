#include "client/lib/switches.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace gridtune::client {
namespace {

bool is_on(const char* name) {
  constexpr std::array off{"", "0", "false", "no", "off"};
  const char* value = ::secure_getenv(name);
  return value != nullptr && std::none_of(off.begin(), off.end(), [value](const char* word) {
           return ::strcasecmp(word, value) == 0;
         });
}

}  // namespace

Switches read_switches() {
  const char* table = ::secure_getenv("GRIDTUNE_TABLE");
  return {is_on("GRIDTUNE_DISABLE"), is_on("GRIDTUNE_LOG"), is_on("GRIDTUNE_REQUIRE"),
          is_on("GRIDTUNE_NO_REWRITES"), table != nullptr ? table : ""};
}

}  // namespace gridtune::client
