#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "client/model/model.hpp"

namespace gridtune {

/// What a sweep chooses among: a policy, or a variant with one or with any policy.
struct Choice {
  Parameters parameters;
  std::optional<Policy> policy;

  bool operator==(const Choice&) const = default;
};

inline bool is_among(const Result& winner, std::span<const Choice> choices) {
  return std::ranges::any_of(choices, [&winner](const Choice& choice) {
    return choice.parameters == winner.parameters &&
           choice.policy.value_or(winner.policy) == winner.policy;
  });
}

}  // namespace gridtune
