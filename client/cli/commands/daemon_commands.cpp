// Commands about the daemon itself and its stored data.
#include <fmt/core.h>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"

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

}  // namespace

Output backup(const Arguments& arguments) {
  const BackupReport report = ask::backup(absolute_path(arguments.file));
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
  const BackupReport report = ask::restore(absolute_path(arguments.file));
  std::string text = line(fmt::format("Restored {}: {}.", report.path, contents_words(report)));
  if (!report.previous.empty()) {
    text += line(fmt::format("What it replaced is backed up as {}.", report.previous));
  }
  return output(text + lacking_text(report), report);
}

Output automatic(const Arguments& arguments) {
  const Switch state = arguments.name.empty() ? Switch{ask::status().automatic}
                                              : ask::automatic(arguments.name == "on");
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
  return output(running ? status_text(*running) : absent, DaemonState{running});
}

Output stop(const Arguments& /*arguments*/) {
  const bool stopped = ask::stop();
  return output(stopped ? "The daemon has stopped.\n" : "No daemon is running.\n",
                Stopped{stopped});
}

Output version(const Arguments& /*arguments*/) {
  return output(fmt::format("gridtune {}\n", GRIDTUNE_VERSION),
                Version{GRIDTUNE_VERSION, protocol_version});
}

}  // namespace gridtune::cli
