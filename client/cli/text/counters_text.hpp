#pragma once

#include <string>

#include "client/model/model.hpp"

namespace gridtune::cli {

/// What limits a launch that takes `time_ns`, and whether geometry has anything left to give.
std::string limit_sentence(const Counters& counters, double time_ns);

/// The winner's and the default's counters, and that sentence. Empty without counters.
std::string counters_text(const Result& result);

}  // namespace gridtune::cli
