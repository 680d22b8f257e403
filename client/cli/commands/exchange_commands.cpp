// Commands that move results between machines.
#include <algorithm>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/error.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {
namespace {

constexpr std::size_t listed_kernels = 12;

}  // namespace

Output export_file(const Arguments& arguments) {
  if (arguments.size && !arguments.t4) {
    throw UsageError("export takes --size only with --t4");
  }
  if (arguments.t4 || arguments.wisdom) {
    return arguments.t4 ? export_t4(arguments) : export_wisdom(arguments);
  }
  const ExportRequest request{absolute_path(arguments.file), arguments.names,
                              model_name(arguments.device), arguments.recording_only};
  // The file changes only if the daemon succeeds.
  OutputFile file{ask::path_to_write(request.path)};
  const auto report =
      ask::call<ExportReport>(arguments.table ? "export_table" : "export", request, {file.file()});
  file.commit();
  const std::string contents = joined(
      {report.winners == 0 ? "" : counted(report.winners, "winner"),
       report.sizes == 0 ? ""
                         : fmt::format("a recording of {} and {}", counted(report.sizes, "size"),
                                       counted(report.measurements, "measurement"))});
  return output(
      line(fmt::format("Wrote {} ({} bytes): {} on {}; {}.", report.path, report.bytes,
                       some_of(report.kernels, listed_kernels), report.device, contents)) +
          notes_text(report.notes),
      report);
}

Output import_files(const Arguments& arguments) {
  if (arguments.names.empty()) {
    throw UsageError("import needs a FILE that `gridtune export` wrote");
  }
  ImportRequest request;
  std::ranges::transform(arguments.names, std::back_inserter(request.paths), absolute_path);
  const auto report = ask::call<ImportReport>("import", request, ask::files_to_read(request.paths));
  const std::string summary =
      joined({fmt::format("Imported {} of {}", counted(report.imported, "winner"),
                          some_of(report.kernels, listed_kernels)),
              unless_none(report.unchanged, "here already"),
              unless_none(report.superseded, "superseded by results here"),
              unless_none(report.pinned, "left out for pins here")},
             "; ");
  return output(line(summary + ".") + notes_text(report.notes), report);
}

}  // namespace gridtune::cli
