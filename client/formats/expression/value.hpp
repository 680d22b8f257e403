// The value of an expression. Numbers, truth and order are Python's, but integers have 64 bits.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "client/model/parameter_value.hpp"

namespace gridtune {

inline constexpr std::size_t max_list_items = 65'536;

/// Cheap to copy. Asking for the wrong kind throws `Error`.
class Value {
 public:
  using List = std::vector<Value>;

  Value() = default;
  Value(bool truth) : held_(truth) {}
  Value(std::int64_t whole) : held_(whole) {}
  Value(double real) : held_(real) {}
  explicit Value(std::string text) : held_(std::make_shared<const std::string>(std::move(text))) {}
  /// Throws if it is too long, or has lists of lists in it.
  explicit Value(List items);
  static Value of(const ParameterValue& parameter);

  [[nodiscard]] bool is_whole() const { return held_.index() <= 1; }
  [[nodiscard]] bool is_number() const { return held_.index() <= 2; }
  [[nodiscard]] bool is_list() const { return std::holds_alternative<SharedList>(held_); }

  [[nodiscard]] bool truth() const;
  /// A real number with no fraction counts, since `/` always gives one.
  [[nodiscard]] std::int64_t whole() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] ParameterValue parameter() const;

  /// Lists, and values of different kinds, are equal or unordered.
  friend std::partial_ordering operator<=>(const Value& a, const Value& b);
  friend bool operator==(const Value& a, const Value& b) { return std::is_eq(a <=> b); }

 private:
  using SharedText = std::shared_ptr<const std::string>;
  using SharedList = std::shared_ptr<const List>;

  [[noreturn]] void is_not(const char* wanted) const;

  std::variant<std::int64_t, bool, double, SharedText, SharedList> held_;
};

}  // namespace gridtune
