// The one way in which the CLI writes a file that the user has named.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/system/files/removal_guard.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// A `Replacement` for a regular file. A pipe, a device or one of this process's standard streams
/// is written to instead. Either gets nothing before `commit`, and no interrupt leaves a file.
class OutputFile {
 public:
  /// Waits for a named pipe to have a reader.
  explicit OutputFile(const std::string& path, Readers readers = Readers::usual);

  /// The file to write to, which is always regular. For a pipe or device, it is a spool in TMPDIR.
  [[nodiscard]] const OpenFile& file() const;
  [[nodiscard]] bool is_stream() const { return spool_.has_value(); }
  void commit();

 private:
  FileDescriptor stream_;
  std::optional<OpenFile> spool_;
  std::optional<RemovalGuard> guard_;
  std::optional<Replacement> replacement_;
};

void write_output(const std::string& path, std::string_view bytes);

/// Whether an `OutputFile` has gone to `STDOUT_FILENO` or `STDERR_FILENO`, where any further text
/// would corrupt it.
bool carries_output_file(int standard_stream);

}  // namespace gridtune
