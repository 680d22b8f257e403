// The text of the commands that list kernels, plugins, jobs, schedules, history and the daemon's
// status.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// `before` has the plugins that were registered until then.
std::string added_text(const PluginInfo& plugin, const std::vector<PluginInfo>& before = {});
std::string plugins_text(const std::vector<PluginInfo>& plugins);
std::string jobs_text(const std::vector<JobInfo>& jobs);
std::string schedules_text(const std::vector<ScheduleInfo>& schedules);
std::string status_text(const Status& status);

const char* state_word(JobState state);

/// What a schedule tunes, as the arguments of `tune`.
std::string request_words(const TuneRequest& request);

/// "2031-05-17 14:03", in local time.
std::string date_text(UnixTime time);

/// "every 6h".
std::string timing_words(const ScheduleInfo& schedule);

const char* cause_words(Cause cause);
/// The date on which a winner was replaced, or a word that says it is still served.
std::string ending_words(const WinnerPeriod& period);

std::string history_text(const std::vector<WinnerPeriod>& history);
std::string changes_text(const Changes& changes);

std::string summary_text(const std::vector<Summary>& pages);

/// The part of `list` that says what applications ask for; empty if none has.
std::string demand_text(const std::vector<Demand>& demand);

}  // namespace gridtune::cli
