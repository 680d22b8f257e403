// The part of Python's expressions that manifests and T1 files use. It has no way to reach
// anything but its names, and limits on its length, depth and work. docs/manifests.md lists both.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include <gridtune/formula.hpp>

#include "client/formats/expression/value.hpp"

namespace gridtune {

namespace syntax {
struct Node;
}

/// A place in a user's file, such as "saxpy.toml:12: length", that errors begin with.
using Place = std::string;

/// Immutable, and cheap to copy. Values come in the order of the names that it was parsed with.
class Expression {
 public:
  using Values = std::span<const Value>;

  Expression(std::string text, std::span<const std::string> names, Place place);
  Expression(const Value& constant, Place place);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] bool uses(std::size_t slot) const;

  /// Adds the steps that it took to `work`, if that is given.
  [[nodiscard]] Value evaluate(Values values, std::uint64_t* work = nullptr) const;
  [[nodiscard]] std::uint64_t count(Values values, std::uint64_t least, std::uint64_t most) const;
  [[nodiscard]] double real(Values values) const;

  /// Evaluates to a polynomial in the names in `unknowns`, which may only be added and multiplied.
  [[nodiscard]] Formula polynomial(Values values,
                                   const std::map<std::size_t, Formula>& unknowns) const;

 private:
  std::string text_;
  Place place_;
  std::shared_ptr<const syntax::Node> root_;
};

}  // namespace gridtune
