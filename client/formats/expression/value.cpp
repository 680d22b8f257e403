#include "client/formats/expression/value.hpp"

#include <algorithm>
#include <cmath>

#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {

Value::Value(List items) {
  std::size_t total = items.size();
  for (const Value& item : items) {
    if (item.is_list()) {
      total += item.list().size();
      if (std::ranges::any_of(item.list(), &Value::is_list)) {
        throw Error("lists are nested deeper than the limit of two levels");
      }
    }
  }
  if (total > max_list_items) {
    throw Error("a list is longer than the limit of {} items", max_list_items);
  }
  held_ = std::make_shared<const List>(std::move(items));
}

Value Value::of(const ParameterValue& parameter) {
  return std::visit([](const auto& plain) { return Value{plain}; }, parameter);
}

bool Value::truth() const {
  if (is_number()) {
    return real() != 0;
  }
  return is_list() ? !list().empty() : !std::get<SharedText>(held_)->empty();
}

std::int64_t Value::whole() const {
  if (const auto* number = std::get_if<std::int64_t>(&held_)) {
    return *number;
  }
  if (!is_number() || real() != std::trunc(real()) || std::abs(real()) >= 0x1p63) {
    is_not("a whole number");
  }
  return static_cast<std::int64_t>(real());
}

double Value::real() const {
  if (const auto* number = std::get_if<std::int64_t>(&held_)) {
    return static_cast<double>(*number);
  }
  if (const auto* number = std::get_if<double>(&held_)) {
    return *number;
  }
  if (!is_number()) {
    is_not("a number");
  }
  return std::get<bool>(held_) ? 1 : 0;
}

const Value::List& Value::list() const {
  if (!is_list()) {
    is_not("a list");
  }
  return *std::get<SharedList>(held_);
}

ParameterValue Value::parameter() const {
  if (is_list()) {
    is_not("a number, a truth value or text");
  }
  if (const auto* text = std::get_if<SharedText>(&held_)) {
    return **text;
  }
  if (const auto* flag = std::get_if<bool>(&held_)) {
    return *flag;
  }
  return is_whole() ? ParameterValue{whole()} : ParameterValue{real()};
}

void Value::is_not(const char* wanted) const {
  throw Error("{} is not {}", is_list() ? "a list" : to_text(parameter()), wanted);
}

std::partial_ordering operator<=>(const Value& a, const Value& b) {
  if (a.is_whole() && b.is_whole()) {
    return a.whole() <=> b.whole();
  }
  if (a.is_number() && b.is_number()) {
    return a.real() <=> b.real();
  }
  if (a.held_.index() != b.held_.index()) {
    return std::partial_ordering::unordered;
  }
  if (a.is_list()) {
    return a.list() == b.list() ? std::partial_ordering::equivalent
                                : std::partial_ordering::unordered;
  }
  return *std::get<Value::SharedText>(a.held_) <=> *std::get<Value::SharedText>(b.held_);
}

}  // namespace gridtune
