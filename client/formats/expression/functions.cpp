#include <algorithm>
#include <array>
#include <cmath>

#include "client/formats/expression/syntax.hpp"
#include "client/model/error.hpp"

namespace gridtune::syntax {
namespace {

using Arguments = std::span<const Value>;

const Value zero{std::int64_t{0}};

Value range(Arguments given) {
  const __int128_t start = given.size() > 1 ? given[0].whole() : 0;
  const __int128_t stop = given[given.size() > 1 ? 1 : 0].whole();
  const std::int64_t step = given.size() > 2 ? given[2].whole() : 1;
  if (step == 0) {
    throw Error("range() has a step of zero");
  }
  Value::List items;
  for (auto n = start; (step > 0 ? n < stop : n > stop) && items.size() <= max_list_items;
       n += step) {
    items.emplace_back(static_cast<std::int64_t>(n));
  }
  return Value{std::move(items)};
}

template <Operator better>
Value extreme(Arguments given) {
  const Arguments items = given.size() == 1 ? Arguments{given[0].list()} : given;
  if (items.empty()) {
    throw Error("an empty list has no least or greatest item");
  }
  return *std::ranges::min_element(
      items, [](const Value& a, const Value& b) { return apply(better, a, b).truth(); });
}

Value sum(Arguments given) {
  Value total = zero;
  for (const Value& item : given[0].list()) {
    total = apply(Operator::add, total, item);
  }
  return total;
}

Value ceil_div(Arguments given) {
  const Value negated = apply(Operator::subtract, zero, given[0]);
  return apply(Operator::subtract, zero, apply(Operator::floor_divide, negated, given[1]));
}

template <double (*function)(double)>
Value real_of(Arguments given) {
  const double result = function(given[0].real());
  if (!std::isfinite(result)) {
    throw Error("a function has no finite value at {}", given[0].real());
  }
  return result;
}

template <double (*rounding)(double)>
Value rounded(Arguments given) {
  return (given[0].is_whole() ? given[0] : real_of<rounding>(given)).whole();
}

struct Entry {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  Function function;
};

constexpr auto functions = std::to_array<Entry>({
    {"abs", 1, 1,
     [](Arguments a) { return a[0].real() < 0 ? apply(Operator::subtract, zero, a[0]) : a[0]; }},
    {"all", 1, 1,
     [](Arguments a) { return Value{std::ranges::all_of(a[0].list(), &Value::truth)}; }},
    {"any", 1, 1,
     [](Arguments a) { return Value{std::ranges::any_of(a[0].list(), &Value::truth)}; }},
    {"bool", 1, 1, [](Arguments a) { return Value{a[0].truth()}; }},
    {"ceil", 1, 1, rounded<::ceil>},
    {"ceil_div", 2, 2, ceil_div},
    {"cos", 1, 1, real_of<::cos>},
    {"exp", 1, 1, real_of<::exp>},
    {"float", 1, 1, [](Arguments a) { return Value{a[0].real()}; }},
    {"floor", 1, 1, rounded<::floor>},
    {"int", 1, 1, rounded<::trunc>},
    {"len", 1, 1, [](Arguments a) { return Value{std::int64_t{std::ssize(a[0].list())}}; }},
    {"list", 1, 1, [](Arguments a) { return Value{a[0].list()}; }},
    {"log", 1, 1, real_of<::log>},
    {"log2", 1, 1, real_of<::log2>},
    {"max", 1, max_list_items, extreme<Operator::greater>},
    {"min", 1, max_list_items, extreme<Operator::less>},
    {"pow", 2, 2, [](Arguments a) { return apply(Operator::power, a[0], a[1]); }},
    {"range", 1, 3, range},
    {"round", 1, 1, rounded<::nearbyint>},
    {"sin", 1, 1, real_of<::sin>},
    {"sqrt", 1, 1, real_of<::sqrt>},
    {"sum", 1, 1, sum},
});

}  // namespace

Function find_function(std::string_view name, std::size_t arguments) {
  const auto* found =
      std::ranges::find(functions, name.starts_with("math.") ? name.substr(5) : name, &Entry::name);
  if (found == functions.end()) {
    throw Error("the function {}() is not supported", name);
  }
  if (arguments < found->least || arguments > found->most) {
    throw Error("{}() does not take {} arguments", name, arguments);
  }
  return found->function;
}

}  // namespace gridtune::syntax
