#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

const char* cause_words(Cause cause);
/// The date on which a winner was replaced, or a word that says it is still served.
std::string ending_words(const WinnerPeriod& period);

std::string history_text(const std::vector<WinnerPeriod>& history);
std::string changes_text(const Changes& changes);

}  // namespace gridtune::cli
