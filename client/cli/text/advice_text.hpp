#pragma once

#include <string>
#include <vector>

#include "client/cli/text/survey.hpp"

namespace gridtune::cli {

/// What to change for each gain, what cannot be replayed and why, and then one table. Rows with
/// neither advice nor an obstacle are left out.
std::string advice_text(const std::vector<SurveyedLaunch>& rows);

/// An inferred contract in C++, without its one legal size.
std::string contract_source(const std::string& name, const Contract& contract);

}  // namespace gridtune::cli
