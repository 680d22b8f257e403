// What `gridtune record` found in one run of a program.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/capture/call_sample.hpp"
#include "client/formats/capture/survey_log.hpp"
#include "client/model/advice.hpp"

namespace gridtune::cli {

/// Kernels with less of the GPU time are not tuned, unless they are named.
inline constexpr double least_tuned_share = 0.0025;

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
  std::string capture;  ///< a path
  RowFacts facts;
  std::optional<Advice> advice;
  CallSample calls;
  /// With its own winner, or with that of a captured launch of a size nearby.
  double expected_speed_up = 1;

  [[nodiscard]] double saving_ns() const { return time_ns * (1 - (1 / expected_speed_up)); }
  /// What the row's launch, if it is a winner, has saved over the program's own.
  [[nodiscard]] double saved_ns() const { return time_ns * (facts.speed_up - 1); }
  [[nodiscard]] double mean_ns() const {
    return launches != 0 ? time_ns / static_cast<double>(launches) : 0;
  }
  [[nodiscard]] const std::string& obstacle() const {
    return advice && facts.obstacle.empty() ? advice->obstacle : facts.obstacle;
  }
};

struct SurveyReport {
  std::string program;
  int exit_status = 0;  ///< 128 plus its number, for a signal
  double seconds = 0;
  std::vector<SurveyedLaunch> kernels;  ///< those of the heaviest kernel first
  std::vector<std::string> notes;

  [[nodiscard]] double sum_of(const std::function<double(const SurveyedLaunch&)>& part) const;
};

/// Merges the processes' rows, and sorts them.
std::vector<SurveyedLaunch> merge_rows(const std::vector<LoggedRow>& rows);

std::string survey_text(const SurveyReport& report);
/// What `gridtune run` has changed, what that has saved, and what is untuned.
std::string served_text(const SurveyReport& report);

}  // namespace gridtune::cli
