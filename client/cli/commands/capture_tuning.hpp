// Which of a recorded program's captures are tuned, and for how long.
#pragma once

#include <chrono>

#include "client/cli/commands/commands.hpp"
#include "client/cli/text/survey.hpp"

namespace gridtune::cli {

/// Gives each row that is to be tuned a capture or the reason that it has none, and clears the
/// rest. `budget` is for all tuning; without one, no launch is too slow.
void choose_rows(SurveyReport& report, const RecordSettings& settings,
                 std::optional<std::chrono::milliseconds> budget);

/// Gives the rows their advice and their expected speed-ups. Returns the errors.
std::vector<std::string> tune_rows(std::vector<SurveyedLaunch>& rows, const std::string& gpu,
                                   const Arguments& arguments,
                                   std::optional<std::chrono::milliseconds> budget);

}  // namespace gridtune::cli
