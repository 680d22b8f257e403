// `gridtune doctor`: what works on this machine, and how to mend the rest.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/cuda/driver.hpp"
#include "client/formats/table/table.hpp"
#include "client/model/error.hpp"
#include "client/system/file_descriptor.hpp"

namespace gridtune::cli {

enum class Health : std::uint8_t { ok, warn, fail };

struct Check {
  std::string name;
  Health state = Health::ok;
  std::string detail;
  std::string remedy;
};

GRIDTUNE_JSON_ENUM(Health, "ok", "warn", "fail");
GRIDTUNE_JSON_STRUCT(Check, name, state, detail, remedy);

namespace {

void check_gpus(const GpuList& list, std::vector<Check>& checks) {
  if (list.driver_version != 0) {
    checks.push_back({"driver", Health::ok,
                      fmt::format("supports CUDA {}.{}", list.driver_version / 1000,
                                  list.driver_version % 1000 / 10)});
  }
  if (list.gpus.empty()) {
    checks.push_back({"gpu", Health::warn, list.problem,
                      "tuning needs a GPU; `gridtune replay FILE` runs the search without one"});
  }
  for (std::size_t i = 0; i < list.gpus.size(); ++i) {
    const DeviceModel& model = list.gpus[i].model;
    checks.push_back({"gpu", Health::ok,
                      fmt::format("{}: {}, sm_{}{}, {} SMs, {}", i, model.name, model.compute_major,
                                  model.compute_minor, model.sm_count, list.gpus[i].uuid)});
  }
}

void check_worker(const GpuList& list, const Status& status, std::vector<Check>& checks) {
  try {
    const auto probe =
        ask::call<Probe>("probe", GpuChoice{list.gpus.empty() ? "" : list.gpus.front().uuid});
    checks.push_back({"worker", Health::ok, "runs on " + probe.device.model.name});
    checks.push_back(probe.cupti_problem.empty()
                         ? Check{"cupti", Health::ok, "times launches"}
                         : Check{"cupti", Health::warn, "sweeps will time with CUDA events",
                                 probe.cupti_problem});
  } catch (const Error& error) {
    checks.push_back(list.gpus.empty()
                         ? Check{"worker", Health::warn, error.what()}
                         : Check{"worker", Health::fail, error.what(), "see " + status.log});
  }
}

Check check_daemon(const Status& status) {
  const std::string detail =
      fmt::format("gridtuned {}, pid {}, on {}", status.version, status.pid, status.socket);
  if (status.version != GRIDTUNE_VERSION) {
    return {"daemon", Health::warn, detail,
            "this is gridtune " GRIDTUNE_VERSION "; `gridtune stop` makes way for its own daemon"};
  }
  return {"daemon", Health::ok, detail};
}

/// A daemon does not start on a broken settings file, so a running daemon's settings were valid.
Check check_settings(const std::string& path, const Status& status) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) {
    return {"settings", Health::ok, fmt::format("the defaults, as there is no {}", path)};
  }
  if (file.st_mtime > status.started) {
    return {"settings", Health::warn, path + " has changed since the daemon read it",
            "run `gridtune stop`; the next daemon reads it again"};
  }
  return {"settings", Health::ok, path};
}

Check check_table(const Status& status, const std::vector<KernelInfo>& kernels) {
  const char* remedy = "run `gridtune stop`; the next daemon publishes it again";
  const FileDescriptor file{::open(status.table.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file) {
    if (errno == ENOENT && status.winners == 0) {
      return {"table", Health::ok, "none yet, as nothing is tuned"};
    }
    return {"table", Health::fail,
            fmt::format("cannot open {}: {}", status.table, std::strerror(errno)), remedy};
  }
  const auto read = [&file](std::uint64_t offset, std::size_t length) {
    std::string bytes(length, '\0');
    const ssize_t got = ::pread(file.get(), bytes.data(), length, static_cast<off_t>(offset));
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
  };
  try {
    find_entry(read, "");  // reads the header even where no kernel is registered
    const std::size_t served = std::ranges::count_if(
        kernels, [&](const KernelInfo& k) { return find_entry(read, k.spec.name).has_value(); });
    return {"table", Health::ok,
            fmt::format("{} serves {}", status.table, counted(served, "kernel"))};
  } catch (const DamagedTable& damage) {
    return {"table", Health::fail, fmt::format("{} is damaged: {}", status.table, damage.what()),
            remedy};
  }
}

void check_storage(const Status& status, std::vector<Check>& checks) {
  try {
    const std::vector<KernelInfo> kernels = ask::list();
    checks.push_back(
        {"database", Health::ok,
         fmt::format("{} holds {} and {}", status.database, counted(kernels.size(), "kernel"),
                     counted(status.winners, "winner"))});
    checks.push_back(check_table(status, kernels));
  } catch (const Error& error) {
    checks.push_back({"database", Health::fail, error.what(), "see " + status.log});
  }
}

Check check_bundled() {
  const std::string folder = bundled_folder();
  const std::size_t count = plugins_in(folder).size();
  if (count == 0) {
    return {"plugins", Health::warn, "none are bundled in " + folder,
            "build with the CUDA toolkit 12.4 or later to get them"};
  }
  return {"plugins", Health::ok, fmt::format("{} bundled in {}", count, folder)};
}

}  // namespace

Output doctor(const Arguments& /*arguments*/) {
  std::vector<Check> checks;
  const GpuList gpus = list_gpus();
  check_gpus(gpus, checks);
  try {
    const Status running = ask::status();
    checks.push_back(check_daemon(running));
    checks.push_back(check_settings(ask::locations().settings, running));
    check_worker(gpus, running, checks);
    check_storage(running, checks);
  } catch (const Error& error) {
    checks.push_back({"daemon", Health::fail, error.what(),
                      "mend that, and the settings, worker, database and table can be checked"});
  }
  checks.push_back(check_bundled());

  TextTable table{{{""}, {""}, {""}}};
  std::vector<std::string> errors;
  for (const Check& check : checks) {
    table.add({Json(check.state).get<std::string>(), check.name, check.detail});
    if (!check.remedy.empty()) {
      table.add({"", "", "-> " + check.remedy});
    }
    if (check.state == Health::fail) {
      errors.push_back(check.detail);
    }
  }
  return output_under("checks", checks, table.text(), errors);
}

}  // namespace gridtune::cli
