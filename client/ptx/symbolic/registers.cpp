#include "client/ptx/symbolic/registers.hpp"

#include <ranges>

namespace gridtune::ptx {

std::uint32_t Registers::add() {
  latest_.push_back(none);
  return static_cast<std::uint32_t>(latest_.size() - 1);
}

void Registers::write(std::uint32_t index, Value value, Value condition, bool is_predicate) {
  // A read may have to look at all writes, so a long list is merged into one.
  constexpr std::uint32_t most_writes = 32;
  std::uint32_t last = latest_[index];
  if (last != none && writes_[last].condition == condition) {
    last = writes_[last].previous;
  } else if (last != none && writes_[last].depth == most_writes) {
    writes_.push_back({read(index, one, is_predicate), one, none, 0});
    last = static_cast<std::uint32_t>(writes_.size() - 1);
  }
  writes_.push_back({value, condition, last, last != none ? writes_[last].depth + 1 : 0});
  latest_[index] = static_cast<std::uint32_t>(writes_.size() - 1);
}

Value Registers::read(std::uint32_t index, Value condition, bool is_predicate) {
  std::vector<std::pair<Value, Value>> choices;
  Value value = zero;
  for (std::uint32_t at = latest_[index]; at != none; at = writes_[at].previous) {
    const Write& write = writes_[at];
    values_.spend();
    if (write.previous == none || values_.implies(condition, write.condition)) {
      value = write.value;
      break;
    }
    if (values_.both(condition, write.condition) != zero) {
      choices.emplace_back(values_.given(write.condition, condition), write.value);
      condition = values_.decide(write.condition, zero, condition);
    }
  }
  for (const auto& [chosen, other] : choices | std::views::reverse) {
    value =
        is_predicate ? values_.decide(chosen, other, value) : values_.select(chosen, other, value);
  }
  return value;
}

}  // namespace gridtune::ptx
