// The command line of gridtuned, from which its man page and completions are generated too.
#pragma once

#include <CLI/CLI.hpp>
#include <sys/types.h>

#include <memory>

namespace gridtune {

struct DaemonOptions {
  bool system = false;
  bool on_demand = false;
  int ready_fd = -1;
  pid_t ends_with = 0;
};

inline constexpr const char* daemon_description = R"(The gridtune daemon

gridtuned keeps the database, runs sweeps in gridtune-worker processes, and publishes the table of
winners that applications read. Applications do not need it to be running. gridtune starts a
per-user daemon when it needs one, and the systemd unit gridtuned.service runs one for the system
or for a user. Started by hand, it stays in the foreground and also logs to standard error.
One daemon runs per folder.
)";

inline constexpr const char* daemon_footer = R"(Signals:
  SIGTERM, SIGINT    Stop, and cancel all jobs but those of schedules, which resume
  SIGHUP             Read the optional file settings.toml again, as at start

Settings:
  worker             The worker program; by default gridtune-worker beside the daemon
  launch_timeout     How long a worker may stay silent beyond its batch's time; by default "10s"
  idle_exit          How long an on-demand daemon waits for work; by default "10m"
  client_timeout     How long a client may take to send a request or read a reply; by default "60s"
  keep_measurements  How long to keep the measurements of results that are no longer served;
                     by default "90d", or "forever"
  admin_group        A group, by name or number, whose members may change things as the owner and
                     root may. They can run any code as the daemon's user.
  log_level          "debug", "info" (the default), "warning" or "error"
  auto_memory        The most GPU memory that tuning on demand may use for a size; by default "4GiB"
  plugin_folders     A list of folders whose plugins are added, and added again when they change
  metrics            A port on loopback, or "ADDRESS:PORT", for Prometheus metrics; by default none

Environment:
  GRIDTUNE_HOME      Keep all files in this folder, the settings included

Files:
  $XDG_STATE_HOME/gridtune/HOST            A user's database, table, plugins, log and socket;
                                           inside a Slurm job, in its folder job-ID
  $XDG_CONFIG_HOME/gridtune/settings.toml  A user's settings
  /var/lib/gridtune                        With --system: the database, table, plugins and log
  /run/gridtune/socket                     With --system: the socket
  /etc/gridtune/settings.toml              With --system: the settings

Exit status:
  0 after a stop, 1 for failure, 2 for wrong usage.
  If another daemon runs in the folder, 1, or 0 with --on-demand.

See also:
  gridtune(1), and daemon.md in share/doc/gridtune under the installation's prefix.)";

/// Parsing with the result fills `options`.
inline std::unique_ptr<CLI::App> daemon_command_line(DaemonOptions& options) {
  auto app = std::make_unique<CLI::App>(daemon_description, "gridtuned");
  app->footer(daemon_footer);
  app->set_version_flag("--version", "gridtuned " GRIDTUNE_VERSION);
  app->add_flag("--system", options.system,
                "Serve the whole machine, from /var/lib/gridtune or GRIDTUNE_HOME, and refuse "
                "plugins that other users could overwrite");
  app->add_flag("--on-demand", options.on_demand, "Exit when idle, and log to the file only");
  app->add_option("--ready-fd", options.ready_fd,
                  R"(Write "ready", "busy" or one line of error to this descriptor, and close it)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  app->add_option("--ends-with", options.ends_with, "Stop when this process has ended")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("PID");
  return app;
}

}  // namespace gridtune
