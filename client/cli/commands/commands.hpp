// One function for each command. docs/commands.md is their manual.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/output.hpp"
#include "client/cli/compile/compiler_flags.hpp"

namespace gridtune::cli {

/// The command line as it was typed. Each command parses its own part before it changes anything.
struct Arguments {
  std::string name;                  ///< of a kernel, a plugin, a job or a schedule
  std::vector<std::string> names;    ///< kernels or paths
  std::vector<std::string> kernels;  ///< from --kernel
  std::string file;
  std::string capture;
  std::optional<std::string> limit;
  std::string device;
  std::vector<std::string> devices;
  std::optional<std::string> size;
  std::vector<std::string> sizes;
  std::optional<std::string> budget;
  std::optional<std::string> evaluations;
  std::string seed = "0";
  std::optional<std::string> every;
  std::optional<std::string> cron;
  std::optional<std::string> block;
  std::optional<std::string> blocks_per_sm;
  std::optional<std::string> part;
  std::optional<std::string> tasks;
  std::optional<std::string> recording;
  std::optional<std::string> settings;
  std::vector<std::string> sbatch;
  TypedFlags compiler;
  std::optional<std::string> architecture;
  bool json = false;
  bool system = false;
  bool tune = false;
  bool summary = false;
  bool environment = false;
  bool unproved = false;
  bool no_rewrites = false;
  bool ptx = false;
  bool bundled = false;
  bool exhaustive = false;
  bool cold = false;
  bool counters = false;
  bool detach = false;
  bool table = false;
  bool recording_only = false;
  bool t4 = false;
  bool wisdom = false;
  bool csv = false;
  bool dry_run = false;
  bool rerun = false;
  bool wait = false;
};

using Command = Output (*)(const Arguments&);

Output doctor(const Arguments& arguments);

Output inspect(const Arguments& arguments);
Output init(const Arguments& arguments);
Output plugin_add(const Arguments& arguments);
Output plugin_list(const Arguments& arguments);
Output plugin_remove(const Arguments& arguments);

Output tune(const Arguments& arguments);
Output check(const Arguments& arguments);
Output pin_policy(const Arguments& arguments);
Output replay(const Arguments& arguments);
Output record(const Arguments& arguments);
Output run_program(const Arguments& arguments);
/// Runs `tune` where its arguments are captures.
Output advise(const std::vector<std::string>& captures, const std::string& gpu,
              const Arguments& arguments);
Output schedule_add(const Arguments& arguments);
Output schedule_list(const Arguments& arguments);
Output schedule_remove(const Arguments& arguments);
Output jobs(const Arguments& arguments);
Output cancel(const Arguments& arguments);

Output query(const Arguments& arguments);
Output list(const Arguments& arguments);
Output show(const Arguments& arguments);

Output export_file(const Arguments& arguments);
Output export_t4(const Arguments& arguments);
Output export_wisdom(const Arguments& arguments);
Output import_files(const Arguments& arguments);
Output fleet(const Arguments& arguments);

Output backup(const Arguments& arguments);
Output restore(const Arguments& arguments);
Output pin(const Arguments& arguments);
Output unpin(const Arguments& arguments);
Output history(const Arguments& arguments);
Output rollback(const Arguments& arguments);
Output forget(const Arguments& arguments);
Output report(const Arguments& arguments);

Output automatic(const Arguments& arguments);
Output status(const Arguments& arguments);
Output stop(const Arguments& arguments);
Output version(const Arguments& arguments);

}  // namespace gridtune::cli
