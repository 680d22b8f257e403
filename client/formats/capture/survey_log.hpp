// How `gridtune record` and the library that it injects talk: through files in one folder, so that
// child processes need nothing more, and a crash loses nothing that was written.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/formats/capture/trace_schedule.hpp"
#include "client/model/model.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// The environment variable that names the folder.
inline constexpr const char* survey_folder_variable = "GRIDTUNE_RECORD";

struct RecordSettings {
  bool captures = false;
  std::vector<std::string> kernels;  ///< shell patterns; none: all
  std::uint64_t limit = 0;           ///< of one launch's device memory
  std::uint64_t disk_limit = 0;      ///< of one process's captures
  /// Each kernel is proved. Only one that can be tuned is captured, with only what it can reach.
  bool proves = false;
  bool rewrites = true;  ///< if not, only a kernel with a freedom can be tuned
  bool serves = false;   ///< as `gridtune run` does; a launch that has a winner is not captured
  std::string store;     ///< the socket of a `DescriptorStore`, if copies may stay on a GPU
  std::string gpu;       ///< the UUID of the only GPU that they may stay on; empty for any

  [[nodiscard]] bool names(const std::string& symbol) const;
};

void write_settings(const std::string& folder, const RecordSettings& settings);
RecordSettings read_settings(const std::string& folder);

struct TimeSum {
  std::uint64_t launches = 0;
  std::uint64_t ns = 0;
};

/// The counts and times of one kernel with one launch. They live in a shared mapping.
struct SurveyCounts {
  std::uint64_t launches = 0;
  std::uint64_t graph_launches = 0;
  TimeSum timed;    ///< of both
  TimeSum sampled;  ///< those of them that stand for the rest
  TimeSum checked;  ///< the spot checks, each as often as its row had been launched by then
  std::uint64_t last_check_ns = 0;
  std::uint32_t sm_count = 0;
  float occupancy = 0;  ///< theoretical; 0 until one is timed

  /// Only a spot check needs its `ordinal`.
  void add_time(std::uint64_t ns, Tracing tracing, std::uint64_t ordinal);
  /// The measured time, plus an estimate for the launches that were not timed.
  [[nodiscard]] double total_ns() const;
};

/// What the recorded process knows of a row.
struct RowFacts {
  std::string obstacle;  ///< why it was not captured
  std::string reason;    ///< what stands in the way of a proof
  std::string name;      ///< of its winners, if it has a proof
  Size size;
  std::optional<Launch> asked;  ///< by the program, if the row's launch is a winner
  double speed_up = 1;          ///< over that, when it was tuned
  bool is_rewritten = false;    ///< the winner's code is

  std::string gpu;  ///< the UUID of the one that holds its capture's copies, if any does

  /// Takes on those facts of `other` that are known.
  void add(const RowFacts& other);
};

/// One process's files. Rows are numbered from 0.
class SurveyLog {
 public:
  static constexpr std::size_t max_rows = 1 << 18;

  explicit SurveyLog(const std::string& folder);

  /// The counts are never unmapped, since CUPTI may call back at any time.
  [[nodiscard]] SurveyCounts& counts(std::size_t row) const { return counts_[row]; }
  void add_row(std::size_t row, const std::string& symbol, const Launch& launch) const;
  void note(std::size_t row, const RowFacts& facts) const;
  /// Writes at this offset of the process's calls, perhaps over a call of the same row, and returns
  /// where it ends.
  [[nodiscard]] std::uint64_t write_call(std::uint64_t offset, std::size_t row,
                                         std::string_view call) const;
  /// Records the first problem only, in a file of its own, since the other files may be unable to
  /// grow.
  void note_problem(const std::string& problem) const;
  [[nodiscard]] std::string capture_path(std::size_t row) const;

 private:
  std::string stem_;
  OpenFile lines_;
  OpenFile counts_file_;
  OpenFile calls_file_;
  SurveyCounts* counts_;
};

struct LoggedRow {
  std::string symbol;
  Launch launch;
  SurveyCounts counts;
  RowFacts facts;
  std::string capture;             ///< a path
  std::vector<std::string> calls;  ///< a sample, if captures were wanted
};

struct LoggedSurvey {
  std::vector<LoggedRow> rows;  ///< of all processes; one kernel and launch may come several times
  std::vector<std::string> problems;
  std::size_t processes = 0;
};

LoggedSurvey read_survey(const std::string& folder);

}  // namespace gridtune
