// What users are told about a size with the wrong number of axes.
#pragma once

#include <array>
#include <string>

#include <gridtune/contract.hpp>

#include "client/model/error.hpp"
#include "client/model/parse.hpp"

namespace gridtune {

/// "dot takes sizes with 1 axis, such as 2^20". The contract is a completed one.
inline std::string axes_sentence(const std::string& kernel, const Contract& contract) {
  constexpr std::array forms{"1 axis, such as 2^20", "2 axes, such as 1920x1080",
                             "3 axes, such as 128x128x128"};
  return fmt::format("{} takes sizes with {}", kernel, forms.at(contract.dimensions - 1));
}

inline void require_axes(const std::string& kernel, const Contract& contract,
                         const TypedSize& size) {
  if (size.dimensions != contract.dimensions) {
    throw UsageError("{}", axes_sentence(kernel, contract));
  }
}

}  // namespace gridtune
