#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "client/model/model.hpp"

namespace gridtune {

/// A policy, or a variant with one policy or with any, that has given a wrong result.
struct FailedChoice {
  Parameters parameters;
  std::optional<Policy> policy;
  Size size;  ///< where it failed

  bool operator==(const FailedChoice&) const = default;
};

inline bool is_among(const Result& winner, std::span<const FailedChoice> choices) {
  return std::ranges::any_of(choices, [&winner](const FailedChoice& choice) {
    return choice.parameters == winner.parameters &&
           choice.policy.value_or(winner.policy) == winner.policy;
  });
}

}  // namespace gridtune
