// Commands about the daemon itself and its stored data.
#include <fmt/core.h>
#include <unistd.h>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/system/files/links.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {
namespace {

std::string contents_words(const BackupReport& report) {
  return joined({counted(report.plugins, "plugin"), counted(report.kernels, "kernel"),
                 counted(report.winners, "winner")});
}

std::string lacking_text(const BackupReport& report) {
  return report.lacking.empty()
             ? ""
             : line(fmt::format("It has the results but not the files of {}, which were gone or "
                                "damaged; add those plugins again.",
                                joined(report.lacking)));
}

/// A nightly backup must not destroy the last good one after the daemon has lost its data, so this
/// runs before the finished `backup` is committed. It throws if an empty backup would replace one
/// that is not empty. If anything else would be lost, it moves the older backup aside and returns
/// its new name; otherwise it returns an empty string.
std::string protect_older_backup(const OutputFile& backup, const PathArgument& target) {
  const std::string& path = backup.file().path();
  if (backup.is_stream() || ::access(path.c_str(), R_OK) != 0) {
    return {};
  }
  const auto loss =
      ask::call<BackupLoss>("compare_backups", target, {OpenFile{path}, backup.file()});
  if (loss.everything) {
    throw Error(
        "there is nothing to back up: the daemon has no results, unlike the backup {0}, which "
        "stays as it is. If they were lost, run `gridtune restore {0}`; if not, delete that file",
        path);
  }
  if (loss.winners == 0 && loss.copies == 0) {
    return {};
  }
  const std::string older = follow_links(path);
  for (int number = 1;; ++number) {
    if (std::string kept = fmt::format("{}.kept-{}", older, number);
        move_to_free_name(older, kept)) {
      return kept;
    }
  }
}

}  // namespace

Output backup(const Arguments& arguments) {
  const PathArgument target{absolute_path(arguments.file)};
  OutputFile file{ask::path_to_write(target.path), Readers::owner};
  auto report = ask::call<BackupReport>("backup", target, {file.file()});
  report.previous = protect_older_backup(file, target);
  file.commit();
  std::string text = line(
      fmt::format("Wrote {} ({} bytes): {}.", report.path, report.bytes, contents_words(report)));
  if (!report.previous.empty()) {
    text += line(fmt::format(
        "The backup that was there has winners or plugins that this one lacks, and is kept as {}.",
        report.previous));
  }
  return output(text + lacking_text(report), report);
}

Output restore(const Arguments& arguments) {
  const std::string path = absolute_path(arguments.file);
  const auto report =
      ask::call<BackupReport>("restore", PathArgument{path}, {ask::file_to_read(path)});
  std::string text = line(fmt::format("Restored {}: {}.", report.path, contents_words(report)));
  if (!report.previous.empty()) {
    text += line(fmt::format("What it replaced is backed up as {}.", report.previous));
  }
  return output(text + lacking_text(report), report);
}

Output automatic(const Arguments& arguments) {
  const Switch state = arguments.name.empty()
                           ? Switch{ask::status().automatic}
                           : ask::call<Switch>("auto", Switch{arguments.name == "on"});
  std::string text = state.on ? "Tuning on demand is on: sizes that applications ask for are tuned "
                                "while the GPU is idle.\n"
                              : "Tuning on demand is off.\n";
  if (arguments.name == "on" && !arguments.system) {
    text += keep_running_text();
  }
  return output(text, state);
}

Output status(const Arguments& arguments) {
  const std::optional<Status> running = ask::status_if_running();
  const char* absent = arguments.system
                           ? "No machine-wide daemon is running.\n"
                           : "No daemon is running. A command that needs one starts it.\n";
  return {running ? status_text(*running) : absent, [running](Json& json) {
            json = running ? Json(*running) : Json::object();
            json["running"] = running.has_value();
          }};
}

Output stop(const Arguments& /*arguments*/) {
  const bool stopped = ask::stop();
  return output_under("stopped", stopped,
                      stopped ? "The daemon has stopped.\n" : "No daemon is running.\n");
}

Output version(const Arguments& /*arguments*/) {
  return {"gridtune " GRIDTUNE_VERSION "\n", [](Json& json) {
            json = {{"version", GRIDTUNE_VERSION}, {"protocol", protocol_version}};
          }};
}

}  // namespace gridtune::cli
