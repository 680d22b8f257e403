#pragma once

#include <string>

#include "client/cli/text/heat_map.hpp"
#include "client/model/model.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// A sentence on what limits a launch that takes `time_ns`, and whether another geometry can help.
std::string limit_sentence(const Counters& counters, double time_ns);

/// The winner's and the default's counters, with `limit_sentence`. Empty without counters.
std::string counters_text(const Result& result);

/// A kernel's winners, then one size in depth.
std::string show_text(const Shown& shown, Style style);

}  // namespace gridtune::cli
