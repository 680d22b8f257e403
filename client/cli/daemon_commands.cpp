// Commands about the daemon itself. None of them starts one.
#include <fmt/core.h>

#include "commands.hpp"
#include "daemon_client.hpp"
#include "listings.hpp"

namespace gridtune::cli {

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
