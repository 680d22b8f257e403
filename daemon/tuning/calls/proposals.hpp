// The search of a large space, for a program that compiles each configuration itself.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "client/model/model.hpp"
#include "client/model/parameter_space.hpp"

namespace gridtune {

/// Returns up to `count` configurations to measure next, as positions in `allowed`. That has a '1'
/// or a '0' for each combination of the parameters' values, with the last changing fastest.
std::vector<std::size_t> propose_configurations(const std::vector<Parameter>& parameters,
                                                std::string_view allowed,
                                                std::span<const Measurement> measured,
                                                std::size_t count);

}  // namespace gridtune
