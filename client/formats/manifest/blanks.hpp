// The values that `gridtune init` could not derive, and has left as "?" for a person to fill in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridtune {

struct Blank {
  std::uint32_t line = 0;
  std::string key;  ///< such as `contract.block`, or `length of argument "y"`

  bool operator==(const Blank&) const = default;
};

/// The blanks of a TOML manifest, in the file's order. `file` names it in errors of syntax.
std::vector<Blank> find_blanks(const std::string& text, const std::string& file);

/// Throws an `Error` that names every blank, if there is any.
void refuse_blanks(const std::string& text, const std::string& file);

}  // namespace gridtune
