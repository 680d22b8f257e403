#include "client/cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

constexpr const char* size_forms = "1000000, 1e6, 2^20, 4Mi or 1920x1080";
constexpr const char* any_device = "A GPU's ordinal or UUID, a model's name, or replay:NAME";

class CommandLine {
 public:
  CommandLine() {
    add_common_flags(app_);
    app_.require_subcommand(0, 1);
    app_.add_flag_callback("--version", [this] { command_ = version; }, "Print the version");
    app_.footer("Exit status: 0 for success, 1 for failure, 2 for wrong usage.");
    add(app_, "doctor", doctor, "Say what works on this machine, and how to mend the rest");
    add_plugin_commands();
    add_sweep_commands();
    add_record_command();
    add_result_commands();
    add_exchange_commands();
    add_control_commands();
    add_schedule_commands();
    add(app_, "auto", automatic, "Turn tuning on demand on or off, or say which it is")
        .add_option("STATE", arguments_.name, "on or off")
        ->check(CLI::IsMember({"on", "off"}))
        ->type_name("");
    add_backup_commands();
    add(app_, "jobs", jobs, "List the jobs, newest first");
    require_name(add(app_, "cancel", cancel, "Cancel a job; finished sizes are kept"), "ID");
    add(app_, "status", status, "Show the daemon's state");
    add(app_, "stop", stop, "Stop the daemon");
  }

  Output run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      return {app_.help()};
    } catch (const CLI::ParseError& error) {
      throw UsageError("{}; see `{} --help`", error.what(), words_so_far());
    }
    if (command_ == nullptr) {
      throw UsageError("`{0}` needs a command; see `{0} --help`", words_so_far());
    }
    if (arguments_.system) {
      ask::use_system_daemon();
    }
    return command_(arguments_);
  }

 private:
  void add_common_flags(CLI::App& app) {
    // `main` reads this one too, since it applies to a command line that does not parse.
    app.add_flag_callback(
           "--json", [this] { arguments_.json = true; }, "Print one JSON object")
        ->disable_flag_override();
    app.add_flag_callback(
        "--system", [this] { arguments_.system = true; }, "Use the machine-wide daemon");
  }

  CLI::App& add_group(CLI::App& parent, const char* name, const char* description) {
    CLI::App& app = *parent.add_subcommand(name, description);
    add_common_flags(app);
    app.require_subcommand(0, 1);
    return app;
  }

  CLI::App& add(CLI::App& parent, const char* name, Command command, const char* description) {
    CLI::App& app = add_group(parent, name, description);
    app.callback([this, command] { command_ = command_ == nullptr ? command : command_; });
    return app;
  }

  CLI::App& require_name(CLI::App& app, const char* name) {
    app.add_option(name, arguments_.name)->required()->type_name("");
    return app;
  }

  void add_names(CLI::App& app, const char* name, const char* description) {
    app.add_option(name, arguments_.names, description)->type_name("");
  }

  /// Keeps an empty value apart from none, so that an unset shell variable is an error.
  static CLI::Option* add_optional(CLI::App& app, const char* flag,
                                   std::optional<std::string>& value, const std::string& help) {
    return app.add_option_function<std::string>(
        flag, [&value](const std::string& typed) { value = typed; }, help);
  }

  void add_device(CLI::App& app, const char* help) {
    app.add_option("--device", arguments_.device, help)->type_name("D");
  }

  void add_sizes(CLI::App& app) {
    app.add_option("--size", arguments_.sizes, fmt::format("{}; may be repeated", size_forms))
        ->allow_extra_args(false)
        ->type_name("S");
  }

  void add_sweep_flags(CLI::App& app) {
    add_sizes(app);
    app.add_flag("--exhaustive", arguments_.exhaustive, "Time every candidate, as export needs");
    app.add_flag("--cold", arguments_.cold, "Evict L2 before each launch");
    app.add_flag("--counters", arguments_.counters, "Read hardware counters, for show");
    add_optional(app, "--evaluations", arguments_.evaluations,
                 "The most variants, or else launches, per size")
        ->type_name("N");
    add_optional(app, "--budget", arguments_.budget, "End with the best so far after, say, 30s")
        ->type_name("TIME");
  }

  void add_devices(CLI::App& app) {
    app.add_option("--device", arguments_.devices, "GPUs' ordinals or UUIDs, such as 0,1; or all")
        ->allow_extra_args(false)
        ->delimiter(',')
        ->type_name("D");
  }

  void add_part(CLI::App& app) {
    add_optional(app, "--part", arguments_.part, "Only this share of the sizes, such as 2/4")
        ->type_name("I/N");
  }

  void add_plugin_commands() {
    CLI::App& drafting = require_name(
        add(app_, "init", init, "Write a manifest for a .cu, .ptx or .cubin"), "SOURCE");
    drafting.add_option("--kernel", arguments_.kernels, "Which one, if there are several")
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("NAME");
    drafting.add_option("-o,--output", arguments_.file, "None: beside the source")
        ->type_name("FILE");

    CLI::App& group = add_group(app_, "plugin", "Add, list or remove plugins");
    CLI::App& adding = add(group, "add", plugin_add, "Register plugins and their kernels");
    add_names(adding, "PATH", "Plugins, or folders of them");
    adding.add_flag("--bundled", arguments_.bundled, "Add the plugins that come with gridtune");
    add(group, "list", plugin_list, "List the plugins");
    require_name(add(group, "remove", plugin_remove, "Remove a plugin"), "NAME");
  }

  void add_sweep_commands() {
    CLI::App& tuning = add(app_, "tune", tune, "Find, verify and serve the fastest launches");
    add_names(tuning, "KERNEL", "Kernels, plugins, manifests, T1 files or captures; none: all");
    add_sweep_flags(tuning);
    add_devices(tuning);
    add_part(tuning);
    tuning.add_option("--seed", arguments_.seed, "Draws the first variants")->type_name("K");
    tuning.add_flag("--detach", arguments_.detach, "Queue the job and return");

    CLI::App& checking = add(app_, "check", check, "Verify every launch that a contract allows");
    add_names(checking, "PLUGIN", "Paths of plugins, which are not added, or registered kernels");
    add_sizes(checking);
    add_device(checking, "A GPU's ordinal or UUID");

    CLI::App& replaying = add(app_, "replay", replay, "Search a recording; needs no GPU");
    replaying.add_option("FILE", arguments_.file, "An export, T4 results or a Kernel Tuner cache")
        ->required()
        ->type_name("");
    add_names(replaying, "KERNEL", "None: every kernel in the recording");
    add_optional(replaying, "--evaluations", arguments_.evaluations, "The most launches per size")
        ->type_name("N");
    replaying.add_option("--seed", arguments_.seed, "Draws the samples")->type_name("K");
    add_part(replaying);
  }

  void add_record_command() {
    CLI::App& recording = add(app_, "record", record, "Survey or tune the kernels of any program");
    add_names(recording, "PROGRAM", "After --, with its arguments");
    recording.positionals_at_end();
    recording.add_flag("--tune", arguments_.tune, "Capture the heaviest kernels, and advise");
    recording
        .add_option("--kernel", arguments_.kernels,
                    "Capture this one, or a pattern; may be repeated")
        ->allow_extra_args(false)
        ->type_name("NAME");
    recording.add_option("-o,--output", arguments_.file, "Keep the captures in this folder")
        ->type_name("DIR");
    recording.add_option("--limit", arguments_.limit, "The most memory of one capture; 1GiB")
        ->type_name("BYTES");
    add_device(recording, "To replay on: a GPU's ordinal or UUID");
  }

  void add_result_commands() {
    CLI::App& querying =
        require_name(add(app_, "query", query, "Print the launch that a client gets"), "KERNEL");
    add_optional(querying, "--size", arguments_.size, size_forms)->required()->type_name("S");
    add_device(querying, any_device);

    add(app_, "list", list, "List the kernels, what is tuned and what applications ask for")
        .add_flag("--csv", arguments_.csv, "Print the winners as CSV");

    CLI::App& showing =
        require_name(add(app_, "show", show, "Show a kernel's winners and a heat map"), "KERNEL");
    add_optional(showing, "--size", arguments_.size, "Map the tuned size nearest to this")
        ->type_name("S");
    add_device(showing, any_device);
    showing.add_flag("--csv", arguments_.csv, "Print the measurements of that size as CSV");

    add(app_, "report", report, "Write one HTML page of all results")
        .add_option("-o,--output", arguments_.file)
        ->required()
        ->type_name("FILE");
  }

  void add_exchange_commands() {
    CLI::App& exporting =
        add(app_, "export", export_file, "Write results for import and replay, or a frozen table");
    exporting.add_option("-o,--output", arguments_.file)->required()->type_name("FILE");
    const std::array forms{
        exporting.add_flag("--table", arguments_.table, "Write a table, for GRIDTUNE_TABLE"),
        exporting.add_flag("--recording", arguments_.recording_only,
                           "Write only the exhaustive sweeps, for replay"),
        exporting.add_flag("--t4", arguments_.t4, "Write one size's measurements as T4 results"),
        exporting.add_flag("--wisdom", arguments_.wisdom, "Write wisdom for Kernel Launcher")};
    for (std::size_t i = 0; i < forms.size(); ++i) {
      std::for_each(forms.begin(), forms.begin() + i,
                    [&](auto* other) { forms[i]->excludes(other); });
    }
    add_optional(exporting, "--size", arguments_.size, "With --t4: the tuned size nearest to this")
        ->type_name("S");
    add_names(exporting, "KERNEL", "None: every kernel that has results");
    add_device(exporting, any_device);

    add_names(add(app_, "import", import_files, "Merge exported results into those here"), "FILE",
              "Written by export");

    CLI::App& spreading = add(app_, "fleet", fleet, "Tune as a Slurm job array, and merge");
    add_names(spreading, "KERNEL", "Kernels, or paths of plugins; none: every kernel");
    spreading.add_option("-o,--output", arguments_.file, "A new folder that all nodes see")
        ->required()
        ->type_name("DIR");
    add_sweep_flags(spreading);
    add_optional(spreading, "--tasks", arguments_.tasks, "At most this many; none: one a kernel")
        ->type_name("N");
    spreading
        .add_option("--sbatch", arguments_.sbatch, "An option of sbatch, after an equals sign")
        ->allow_extra_args(false)
        ->type_name("OPTION");
    add_optional(spreading, "--settings", arguments_.settings, "For the tasks' daemons")
        ->type_name("FILE");
    add_optional(spreading, "--replay", arguments_.recording, "Use a recording, and no GPUs")
        ->type_name("FILE");
    spreading.add_flag("--dry-run", arguments_.dry_run, "Print the scripts, and change nothing");
    spreading.add_flag("--rerun", arguments_.rerun, "Submit the folder's failed tasks again");
    spreading.add_flag("--wait", arguments_.wait, "Return once the results are merged");
  }

  void add_control_commands() {
    const auto add_selecting = [this](const char* name, Command command,
                                      const char* description) -> CLI::App& {
      CLI::App& app = require_name(add(app_, name, command, description), "KERNEL");
      add_optional(app, "--size", arguments_.size, "Only the winner of this size")->type_name("S");
      add_device(app, any_device);
      return app;
    };
    CLI::App& pinning = add_selecting("pin", pin, "Hold the winners, or verify and hold a policy");
    add_optional(pinning, "--block", arguments_.block, "Pin this block, such as 256 or 32x8")
        ->type_name("B");
    add_optional(pinning, "--blocks-per-sm", arguments_.blocks_per_sm, "And cap its grid")
        ->type_name("K");
    add_selecting("unpin", unpin, "Let sweeps replace pinned winners again");
    add_selecting("history", history, "List what has been served, and when");
    add_selecting("rollback", rollback, "Serve the policy that came before");
    add_selecting("forget", forget, "Stop serving winners");
  }

  void add_schedule_commands() {
    CLI::App& group = add_group(app_, "schedule", "Add, list or remove repeated sweeps");
    CLI::App& adding = add(group, "add", schedule_add, "Tune at an interval, or at set times");
    add_names(adding, "KERNEL", "Names, or patterns such as 'gemm*'; none: every kernel");
    add_optional(adding, "--every", arguments_.every, "Such as 6h or 1d")->type_name("TIME");
    add_optional(adding, "--cron", arguments_.cron, "Such as \"30 2 * * mon-fri\" or @daily")
        ->type_name("EXPR");
    add_sweep_flags(adding);
    add_devices(adding);
    add(group, "list", schedule_list, "List the schedules");
    require_name(add(group, "remove", schedule_remove, "Remove a schedule"), "ID");
  }

  void add_backup_commands() {
    add(app_, "backup", backup, "Write the database and the plugins to one file")
        .add_option("-o,--output,FILE", arguments_.file, "The file to write, with or without -o")
        ->required()
        ->type_name("");
    add(app_, "restore", restore, "Put a backup in the place of all that the daemon holds")
        .add_option("FILE", arguments_.file, "Written by backup")
        ->required()
        ->type_name("");
  }

  /// "gridtune plugin add".
  [[nodiscard]] std::string words_so_far() const {
    std::string words = app_.get_name();
    for (const CLI::App* app = &app_; !app->get_subcommands().empty();) {
      app = app->get_subcommands().front();
      words += ' ' + app->get_name();
    }
    return words;
  }

  CLI::App app_{"Finds, verifies and serves the fastest launch of a CUDA kernel.", "gridtune"};
  Arguments arguments_;
  Command command_ = nullptr;
};

}  // namespace

Output run_command_line(int argc, const char* const* argv) { return CommandLine{}.run(argc, argv); }

}  // namespace gridtune::cli
