// What `gridtune record` found in one run of a program.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/formats/capture/call_sample.hpp"
#include "client/formats/capture/survey_log.hpp"
#include "client/model/advice.hpp"

namespace gridtune::cli {

/// One kernel with one launch, in all processes together.
struct SurveyedLaunch {
  std::string kernel;  ///< its short name
  std::string symbol;
  Launch launch;
  std::uint64_t launches = 0;
  std::uint64_t timed_launches = 0;
  double time_ns = 0;  ///< of all launches; estimated for those not timed
  double share = 0;    ///< of all kernels' time
  std::optional<double> occupancy;
  std::vector<std::string> warnings;
  std::string capture;   ///< a path
  std::string obstacle;  ///< why it cannot be replayed
  std::optional<Advice> advice;
  CallSample calls;

  [[nodiscard]] double saving_ns() const {
    return advice ? time_ns * (1 - (1 / advice->speed_up())) : 0;
  }
};

struct SurveyReport {
  std::string program;
  int exit_status = 0;  ///< 128 plus its number, for a signal
  double seconds = 0;
  std::vector<SurveyedLaunch> kernels;  ///< those of the heaviest kernel first
  std::vector<std::string> notes;
};

/// Merges the processes' rows, and sorts them.
std::vector<SurveyedLaunch> merge_rows(const std::vector<LoggedRow>& rows);

std::string survey_text(const SurveyReport& report);

}  // namespace gridtune::cli
