// Runs a program under the recorder, for `gridtune record` and `gridtune run`.
#pragma once

#include <chrono>

#include "client/cli/commands/commands.hpp"
#include "client/cli/text/survey.hpp"
#include "client/model/error.hpp"
#include "client/system/files/removal_guard.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "client/system/process/descriptor_store.hpp"

namespace gridtune::cli {

/// The program cannot be recorded here, through no fault of the flags. It has not been started.
class RecordingUnavailable : public Error {
 public:
  using Error::Error;
};

struct RecordedProgram {
  SurveyReport report;
  std::vector<std::string> errors;  ///< of the tuning
};

class ProgramRecorder {
 public:
  /// Reads the flags and sets the recording up. Captures are kept in the folder `kept_in`, or
  /// discarded if that is empty. `arguments` must outlive the recorder.
  ProgramRecorder(const Arguments& arguments, RecordSettings settings, std::string kept_in);

  /// Runs the program, and with --tune, tunes it. Only captures that are kept stay in the report.
  [[nodiscard]] RecordedProgram run() const;

 private:
  void set_up(std::optional<std::uint64_t> limit);

  const Arguments& arguments_;
  RecordSettings settings_;
  std::string kept_in_;
  std::optional<std::chrono::milliseconds> budget_;
  std::string gpu_;
  std::optional<ScratchDirectory> scratch_;
  std::optional<RemovalGuard> guard_;
  std::optional<DescriptorStore> held_copies_;
};

/// A command's output, with the program's exit status.
Output after_program(std::string text, const RecordedProgram& made, const Arguments& arguments);

}  // namespace gridtune::cli
