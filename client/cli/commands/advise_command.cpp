// `gridtune tune` on the captures that `record` has kept.
#include <algorithm>

#include "client/cli/commands/capture_tuning.hpp"
#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/text/advice_text.hpp"

namespace gridtune::cli {

Output advise(const std::vector<std::string>& captures, const std::string& gpu,
              const Arguments& arguments) {
  std::vector<SurveyedLaunch> rows;
  std::ranges::transform(captures, std::back_inserter(rows),
                         [](const std::string& path) { return SurveyedLaunch{.capture = path}; });
  const std::vector<std::string> errors = tune_rows(rows, gpu, arguments, std::nullopt);
  CaptureAdvice all;
  for (const SurveyedLaunch& row : rows) {
    if (row.advice) {
      all.advice.push_back(*row.advice);
    }
  }
  return output(advice_text(rows), all, errors);
}

}  // namespace gridtune::cli
