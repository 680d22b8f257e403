// What the host's variables and structs hold at one point of its code.
#pragma once

#include <map>
#include <string>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::cli {

/// A number, or else the address of a place.
struct HostValue {
  ptx::Value number = ptx::zero;
  std::string place;

  bool operator==(const HostValue&) const = default;
};

/// A place is a variable's name and the path into it, such as "gridD.12.x" or "sizesD.7[2]".
class HostMemory {
 public:
  /// A place that holds nothing known is named by where its contents came from, so that equal names
  /// stand for equal values. Those that begin with these are all zeros, and are not to be chosen.
  static constexpr std::string_view zeros = "zeros:";
  static constexpr std::string_view lost = "lost:";

  using Entries = std::map<std::string, HostValue>;
  /// The key "PLACE@" has the origin of what lies within PLACE and is not listed.
  Entries entries;
  static bool holds_origin(const std::string& key) { return key.ends_with('@'); }

  [[nodiscard]] const HostValue* find(const std::string& place) const;
  [[nodiscard]] std::string origin_of(const std::string& place) const;
  [[nodiscard]] Entries within(const std::string& place) const;
  [[nodiscard]] bool knows_any_of(const std::string& place) const;

  void erase(const std::string& place);
  void overwrite(const std::string& place, const std::string& origin);
  void copy(const std::string& to, const std::string& from);
};

}  // namespace gridtune::cli
