// What a job prints: the table of winners, which also begins `show`, or a check's findings.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

std::string speed_up_text(double ratio);
/// The cells in the columns "GB/s" and "peak". They are empty where the figure is unknown.
std::string bandwidth_text(const Result& result);
std::string peak_text(const Result& result);

/// The cell in the column "notes", such as "2 ties, rounding differs".
std::string remarks(const Result& result);
/// The legend: what the default launch is, and a line for each term in these winners and notes.
std::string glossary(const std::vector<Result>& results);

/// A row for each result, then what its words mean.
std::string results_text(const std::vector<Result>& results);

std::string report_text(const JobReport& report);

/// Why the command should fail, in one line; empty if the job succeeded or has not ended.
std::string report_error(const JobReport& report);

/// For each kernel: what was verified, each mistake and each note.
std::string check_text(const JobReport& report);

}  // namespace gridtune::cli
