#include "client/cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

constexpr const char* footer = R"(Values:
  SIZE           1000000, 1e6, 2^20, 4Mi, 1920x1080 or 256x256x64
  TIME           250ms, 30s, 1.5h or 1d12h
  GPU            An ordinal, or the start of a UUID
  DEVICE         A GPU, a model's name as `gridtune list` prints it, or replay:NAME

Environment:
  GRIDTUNE_HOME  Use a private daemon, with all of its files in this folder
  NO_COLOR       Print no colours

Exit status:
  0 for success, 1 for failure, 2 for wrong usage. --json may stand before or after the command,
  and its object has the key "error" exactly when the status is not 0.

Examples:
  gridtune record --tune -- ./app
  gridtune init saxpy.cu && gridtune tune saxpy.toml
  gridtune plugin add --bundled && gridtune tune dot --size 1e6 && gridtune show dot

See also:
  `gridtune COMMAND --help`, gridtuned(1), and the manual, which is in share/doc/gridtune under
  the installation's prefix. Start with guide.md.)";

/// The tree of commands, from which the man page and the shell completions are generated too.
/// The completions offer files for a value whose name has FILE, PATH, DIR or PROGRAM in it.
class CommandLine {
 public:
  CommandLine() {
    add_common_flags(app_);
    app_.add_flag_callback("--version", [this] { command_ = version; }, "Print the version");
    add_setup_commands();
    add_tuning_commands();
    add_result_commands();
    add_control_commands();
    add_unattended_commands();
    add_exchange_commands();
    add_daemon_commands();
    app_.footer(footer);  // Last, or every command would inherit it.
  }

  [[nodiscard]] const CLI::App& tree() const { return app_; }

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
        "--system", [this] { arguments_.system = true; },
        "Use the machine-wide daemon, which no command starts");
    app.require_subcommand(0, 1);
  }

  /// `command` is null for one that only holds other commands. `details` end its own help.
  CLI::App& add(CLI::App& parent, const char* name, Command command, const char* summary,
                const char* details = "") {
    CLI::App& app = *parent.add_subcommand(name, summary);
    app.group(&parent == &app_ ? heading_ : "Commands")->footer(details);
    add_common_flags(app);
    app.callback([this, command] { command_ = command_ == nullptr ? command : command_; });
    return app;
  }

  static void require(CLI::App& app, const char* name, std::string& value, const char* help) {
    app.add_option(name, value, help)->required()->type_name("");
  }

  void add_names(CLI::App& app, const char* name, const char* help) {
    app.add_option(name, arguments_.names, help)->type_name("");
  }

  template <class Value>
  static CLI::Option* option(CLI::App& app, const char* flag, const char* type, Value& value,
                             const char* help) {
    return app.add_option(flag, value, help)->allow_extra_args(false)->type_name(type);
  }

  /// Keeps an empty value apart from none, so that an unset shell variable is an error.
  static CLI::Option* option(CLI::App& app, const char* flag, const char* type,
                             std::optional<std::string>& value, const char* help) {
    const auto set = [&value](const std::string& typed) { value = typed; };
    return app.add_option_function<std::string>(flag, set, help)->type_name(type);
  }

  CLI::Option* add_output(CLI::App& app, const char* type, const char* help) {
    return option(app, "-o,--output", type, arguments_.file, help);
  }

  void add_sweep_flags(CLI::App& app) {
    option(app, "--size", "SIZE", arguments_.sizes,
           "Tune this size in place of the plugin's own; may be repeated");
    app.add_flag("--exhaustive", arguments_.exhaustive, "Time every candidate, as replay needs");
    app.add_flag("--cold", arguments_.cold, "Evict L2 before each launch");
    app.add_flag("--counters", arguments_.counters,
                 "Read hardware counters of the winner and the default, for show");
    option(app, "--evaluations", "N", arguments_.evaluations,
           "Time at most N variants per size; N launches if there are no parameters");
    option(app, "--budget", "TIME", arguments_.budget,
           "End with the best so far after this time, and defer the other sizes");
    add_no_rewrites(app);
  }

  void add_no_rewrites(CLI::App& app) {
    app.add_flag("--no-rewrites", arguments_.no_rewrites, "Change only launches, and no code");
  }

  void add_capture_flags(CLI::App& app) {
    option(app, "--budget", "TIME", arguments_.budget,
           "The time that tuning may take; by default 20s");
    option(app, "--limit", "BYTES", arguments_.limit,
           "The most device memory of one capture; by default, what memory and disk allow");
    option(app, "--device", "GPU", arguments_.device, "Tune on this GPU; by default 0");
    add_no_rewrites(app);
  }

  void add_compiler_flags(CLI::App& app) {
    TypedFlags& flags = arguments_.compiler;
    option(app, "-I", "DIR", flags.include_folders, "Seek headers here; may be repeated");
    option(app, "-D", "NAME[=VALUE]", flags.definitions, "Define a macro; may be repeated");
    option(app, "--nvcc", "OPTION", flags.options,
           "Another option of the compiler, after an equals sign; may be repeated");
    option(app, "--compile-commands", "FILE", flags.compile_commands,
           "The build's flags; by default a compile_commands.json near the source");
  }

  void add_part(CLI::App& app) {
    option(app, "--part", "I/N", arguments_.part,
           "Only this share of each kernel's sizes, such as 2/4");
  }

  CLI::Option* add_unproved(CLI::App& app) {
    return app.add_flag(
        "--unproved", arguments_.unproved,
        "Advise on a capture by experiment; other input may then give a wrong result");
  }

  void add_setup_commands() {
    heading_ = "Set up";
    add(app_, "doctor", doctor, "Say what works on this machine, and how to fix the rest");

    CLI::App& inspecting =
        add(app_, "inspect", inspect, "Say which launches a kernel's code allows",
            "It proves that from PTX, and needs no GPU.");
    require(inspecting, "FILE", arguments_.name,
            "CUDA source, PTX, a program, a library or a capture");
    option(inspecting, "--kernel", "NAME", arguments_.kernels,
           "Only this kernel, or those that match a pattern; may be repeated");
    option(inspecting, "--arch", "sm_XX", arguments_.architecture,
           "The code for this GPU; by default this machine's, or else the newest");
    add_compiler_flags(inspecting);

    CLI::App& drafting = add(app_, "init", init, "Write a manifest for a .cu, .ptx or .cubin");
    require(drafting, "FILE", arguments_.name, "The kernel's source");
    option(drafting, "--kernel", "NAME", arguments_.kernels, "Which kernel, if there are several")
        ->expected(1);
    add_output(drafting, "FILE", "The manifest; by default beside the source");
    option(drafting, "--capture,CAPTURE", "FILE", arguments_.capture,
           "Take the launch, the numbers and the data from this capture of the kernel");
    add_compiler_flags(drafting);

    CLI::App& checking = add(app_, "check", check, "Verify every launch that a contract allows",
                             "Nothing is added, stored or served. It names each mistake.\n"
                             "It fails on any mistake, if nothing was verified, and with no GPU.");
    add_names(checking, "KERNEL|PATH", "Registered kernels, or paths of plugins");
    option(checking, "--size", "SIZE", arguments_.sizes,
           "Check this size in place of some of the plugin's own; may be repeated");
    option(checking, "--device", "GPU", arguments_.device, "Check on this GPU; by default 0");

    CLI::App& plugins = add(app_, "plugin", nullptr, "Add, list or remove plugins");
    CLI::App& adding = add(plugins, "add", plugin_add, "Register plugins and their kernels",
                           "The daemon keeps a copy, so add a plugin again after rebuilding it.");
    add_names(adding, "PATH", "Plugins, or folders of *.so and *.toml files");
    adding.add_flag("--bundled", arguments_.bundled, "Add the plugins that come with gridtune");
    add(plugins, "list", plugin_list, "List the plugins");
    require(add(plugins, "remove", plugin_remove, "Remove a plugin"), "NAME", arguments_.name,
            "The name of the plugin's file, without its ending");
  }

  void add_tuning_commands() {
    heading_ = "Tune";
    CLI::App& tuning = add(app_, "tune", tune, "Find, verify and serve the fastest launches",
                           "The path of a plugin, a manifest or a T1 file adds it and tunes it.\n"
                           "The path of a capture gets the advice of `record --tune`.\n"
                           "Ctrl-C cancels the job, unless it is detached.");
    add_names(tuning, "KERNEL|PATH", "By default every kernel");
    add_sweep_flags(tuning);
    option(tuning, "--device", "GPU", arguments_.devices, "Such as 0,1, or all; by default 0")
        ->delimiter(',');
    add_part(tuning);
    option(tuning, "--seed", "K", arguments_.seed, "Seed for the first variants of a search");
    tuning.add_flag("--detach", arguments_.detach, "Queue the job and return");
    add_unproved(tuning);

    CLI::App& recording = add(app_, "record", record, "Time or tune the kernels of any program",
                              "Lists an unmodified program's kernels by GPU time, on standard "
                              "error.\nThe exit status is the program's.");
    add_names(recording, "PROGRAM", "After --, with its arguments");
    recording.positionals_at_end();
    CLI::Option* const tunes =
        recording.add_flag("--tune", arguments_.tune,
                           "Find faster launches that are proved right, and store them for `run`");
    add_unproved(recording)->needs(tunes);
    option(recording, "--kernel", "NAME", arguments_.kernels,
           "Capture this kernel, or those that match a pattern; may be repeated");
    add_output(recording, "DIR", "Keep the captures; they hold the program's data, so are private");
    add_capture_flags(recording);

    CLI::App& running =
        add(app_, "run", run_program, "Run any program with its tuned launches",
            "Needs no daemon. The output, signals and exit status are the program's.");
    add_names(running, "PROGRAM", "After --, with its arguments");
    running.positionals_at_end();
    CLI::Option* const also_tunes = running.add_flag(
        "--tune", arguments_.tune, "Afterwards, tune the launches that had no winner");
    CLI::Option* const sums_up =
        running.add_flag("--summary", arguments_.summary,
                         "End with what was changed, what that saved, and what is untuned");
    running
        .add_flag("--env", arguments_.environment,
                  "Print the variables that do the same for any process")
        ->excludes(also_tunes, sums_up, "PROGRAM");
    add_capture_flags(running);

    CLI::App& replaying = add(app_, "replay", replay, "Run the search on a recording, with no GPU",
                              "The results are never served to a real GPU.\n"
                              "In a Kernel Tuner cache or T4 results, it searches the parameters.");
    require(replaying, "FILE", arguments_.file, "An export, T4 results or a Kernel Tuner cache");
    add_names(replaying, "KERNEL", "By default every kernel in the recording");
    option(replaying, "--evaluations", "N", arguments_.evaluations,
           "Time at most N launches per size");
    option(replaying, "--seed", "K", arguments_.seed, "Seed for drawing the recorded samples");
    add_part(replaying);
  }

  CLI::App& add_for_kernel(const char* name, Command command, const char* summary,
                           const char* size_help = "Only the winner that serves this size",
                           const char* device_help = "Only on this device") {
    CLI::App& app = add(app_, name, command, summary);
    require(app, "KERNEL", arguments_.name, "The kernel's name");
    option(app, "--size", "SIZE", arguments_.size, size_help);
    option(app, "--device", "DEVICE", arguments_.device, device_help);
    return app;
  }

  void add_result_commands() {
    heading_ = "See results";
    add(app_, "list", list, "List the kernels, what is tuned and what applications ask for")
        .add_flag("--csv", arguments_.csv, "Print the winners as CSV");
    CLI::App& showing =
        add_for_kernel("show", show, "Show a kernel's winners, and a heat map of one size",
                       "Map the tuned size nearest to this; by default the largest",
                       "By default the device that was tuned last");
    showing.add_flag("--ptx", arguments_.ptx, "Print the rewritten PTX of that size")
        ->excludes(showing.add_flag("--csv", arguments_.csv,
                                    "Print the measurements of that size as CSV"));
    add_for_kernel("query", query, "Print the launch that an application gets", "The problem size",
                   "By default GPU 0")
        .get_option("--size")
        ->required();
    add_output(add(app_, "report", report, "Write one self-contained HTML page of all results"),
               "FILE", "The file to write")
        ->required();
  }

  void add_control_commands() {
    heading_ = "Control what is served";
    CLI::App& pinning = add_for_kernel("pin", pin, "Keep sweeps from changing a kernel's winners");
    option(pinning, "--block", "BLOCK", arguments_.block,
           "Verify this block, such as 256 or 32x8, on the GPU and pin it instead");
    option(pinning, "--blocks-per-sm", "K", arguments_.blocks_per_sm, "Cap the grid of --block");
    add_for_kernel("unpin", unpin, "Let sweeps replace pinned winners again");
    add_for_kernel("history", history, "List what has been served, and when");
    add_for_kernel("rollback", rollback, "Serve the previous winners again");
    add_for_kernel("forget", forget, "Stop serving winners, apart from pinned ones");
  }

  void add_unattended_commands() {
    heading_ = "Tune unattended";
    add(app_, "auto", automatic, "Turn tuning on demand on or off, or say which it is",
        "While it is on, sizes that applications ask for are tuned whenever the GPU is idle.")
        .add_option("on|off", arguments_.name)
        ->check(CLI::IsMember({"on", "off"}).description(""))
        ->type_name("");

    CLI::App& schedules = add(app_, "schedule", nullptr, "Add, list or remove repeated sweeps");
    CLI::App& adding = add(schedules, "add", schedule_add, "Tune at an interval, or at set times",
                           "Each GPU is used while it is idle.");
    add_names(adding, "KERNEL", "Names, or patterns such as 'gemm*'; by default every kernel");
    option(adding, "--every", "TIME", arguments_.every, "The interval, such as 6h or 1d");
    option(adding, "--cron", "EXPRESSION", arguments_.cron,
           "Five fields such as \"30 2 * * mon-fri\", or a word such as @daily");
    add_sweep_flags(adding);
    option(adding, "--device", "GPU", arguments_.devices, "Such as 0,1; by default all")
        ->delimiter(',');
    add(schedules, "list", schedule_list, "List the schedules");
    require(add(schedules, "remove", schedule_remove, "Remove a schedule"), "ID", arguments_.name,
            "From `gridtune schedule list`");

    CLI::App& slurm = add(app_, "fleet", fleet, "Tune as a Slurm job array, and merge the results",
                          "A further job writes results.json.gz and a frozen table into DIR.");
    add_names(slurm, "KERNEL|PATH", "By default every kernel");
    add_output(slurm, "DIR", "A new folder that all nodes see")->required();
    add_sweep_flags(slurm);
    option(slurm, "--tasks", "N", arguments_.tasks, "At most N tasks; by default one per kernel");
    option(slurm, "--sbatch", "OPTION", arguments_.sbatch,
           "An option for sbatch(1), after an equals sign; may be repeated");
    option(slurm, "--settings", "FILE", arguments_.settings, "The settings of the tasks' daemons");
    option(slurm, "--replay", "FILE", arguments_.recording, "Search this recording, with no GPUs");
    slurm.add_flag("--dry-run", arguments_.dry_run, "Print the scripts, and change nothing");
    slurm.add_flag("--rerun", arguments_.rerun, "Submit DIR's failed tasks and the merge again");
    slurm.add_flag("--wait", arguments_.wait, "Return once the results are merged");
  }

  void add_exchange_commands() {
    heading_ = "Move and save results";
    CLI::App& exporting =
        add(app_, "export", export_file, "Write results for import and replay, or a frozen table",
            "By default it writes the winners, and any exhaustive sweeps as a recording.");
    add_output(exporting, "FILE", "The file to write; gzipped if it ends in .gz")->required();
    const std::array forms{
        exporting.add_flag("--table", arguments_.table, "Write a frozen table, for GRIDTUNE_TABLE"),
        exporting.add_flag("--recording", arguments_.recording_only,
                           "Write only the exhaustive sweeps, for replay"),
        exporting.add_flag("--t4", arguments_.t4, "Write one kernel at one size as T4 results"),
        exporting.add_flag("--wisdom", arguments_.wisdom,
                           "Write wisdom for Kernel Launcher, into the folder that -o names")};
    for (std::size_t i = 0; i < forms.size(); ++i) {
      std::for_each(forms.begin(), forms.begin() + i,
                    [&](auto* other) { forms[i]->excludes(other); });
    }
    option(exporting, "--size", "SIZE", arguments_.size,
           "With --t4, the tuned size nearest to this; by default the largest");
    add_names(exporting, "KERNEL", "By default every kernel that has results");
    option(exporting, "--device", "DEVICE", arguments_.device, "Only this device's results");

    add_names(add(app_, "import", import_files, "Merge exported results into those here",
                  "All of the files are merged, or none.\n"
                  "The newer winner of a size is served, and pins stay."),
              "FILE", "Written by export");
    require(add(app_, "backup", backup, "Write the database and the plugins to one file",
                "The daemon and its jobs go on meanwhile."),
            "-o,--output,FILE", arguments_.file, "The file to write, with or without -o");
    require(add(app_, "restore", restore, "Replace the database and the plugins with a backup",
                "The backup's winners are then served. No job may be queued or running.\n"
                "What is replaced is backed up in the daemon's folder."),
            "FILE", arguments_.file, "Written by backup");
  }

  void add_daemon_commands() {
    heading_ = "Manage the daemon";
    add(app_, "status", status, "Show the daemon's files, workers and active jobs");
    add(app_, "jobs", jobs, "List the jobs, newest first");
    require(add(app_, "cancel", cancel, "Cancel a job; finished sizes are kept"), "ID",
            arguments_.name, "From `gridtune jobs`");
    add(app_, "stop", stop, "Cancel all jobs but those of schedules, and stop the daemon");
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

  CLI::App app_{
      "Find, verify and serve the fastest launch of a CUDA kernel\n\n"
      "gridtune searches for a kernel's fastest block and grid at each problem size, and checks\n"
      "that the launch computes the same result. Kernels come from plugins and manifests.\n"
      "Programs that link libgridtune get the winners without a restart. A command that needs the\n"
      "daemon starts gridtuned if none runs.\n",
      "gridtune"};
  const char* heading_ = "";  ///< in --help, for the commands that are added next
  Arguments arguments_;
  Command command_ = nullptr;
};

}  // namespace

Output run_command_line(int argc, const char* const* argv) { return CommandLine{}.run(argc, argv); }

const CLI::App& command_tree() {
  static const CommandLine command_line;
  return command_line.tree();
}

}  // namespace gridtune::cli
