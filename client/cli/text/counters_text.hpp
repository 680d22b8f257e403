#pragma once

#include <string>

#include "client/model/model.hpp"

namespace gridtune::cli {

/// A sentence on what limits a launch that takes `time_ns`, and whether another geometry can help.
std::string limit_sentence(const Counters& counters, double time_ns);

/// The winner's and the default's counters, with `limit_sentence`. Empty without counters.
std::string counters_text(const Result& result);

}  // namespace gridtune::cli
