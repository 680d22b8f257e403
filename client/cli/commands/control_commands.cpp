// Commands that overrule sweeps, and the report on what sweeps have done.
#include <ctime>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/gpu_choice.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/html/report_page.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

Selection selection_of(const Arguments& arguments) {
  return {arguments.name, model_name(arguments.device),
          arguments.size ? std::optional{parse_size(*arguments.size)} : std::nullopt};
}

Output change(const char* command, const Arguments& arguments) {
  const auto changes = ask::call<Changes>(command, selection_of(arguments));
  return output(changes_text(changes), changes);
}

}  // namespace

Output pin(const Arguments& arguments) {
  if (arguments.blocks_per_sm && !arguments.block) {
    throw UsageError("--blocks-per-sm needs --block");
  }
  return arguments.block ? pin_policy(arguments) : change("pin", arguments);
}

Output unpin(const Arguments& arguments) { return change("unpin", arguments); }
Output rollback(const Arguments& arguments) { return change("rollback", arguments); }
Output forget(const Arguments& arguments) { return change("forget", arguments); }

Output history(const Arguments& arguments) {
  const std::vector<WinnerPeriod> periods = ask::history(selection_of(arguments));
  return output_under("history", periods, history_text(periods));
}

Output report(const Arguments& arguments) {
  const std::string path = absolute_path(arguments.file);
  const std::string page = report_page(
      {host_name(), std::time(nullptr), ask::list(), ask::demand(), ask::show, ask::history});
  ask::write_output_file(path, page);
  return output(line(fmt::format("Wrote {} ({} bytes).", path, page.size())),
                Written{path, page.size()});
}

}  // namespace gridtune::cli
