// Where a daemon keeps its files, and so where clients and the CLI look for them.
#pragma once

#include <string>
#include <vector>

namespace gridtune {

struct Locations {
  std::string folder;  ///< holds the database, the table, the log and the copies of plugins
  std::string socket;
  std::string settings;

  [[nodiscard]] std::string database() const { return folder + "/gridtune.db"; }
  [[nodiscard]] std::string table() const { return folder + "/table"; }
  [[nodiscard]] std::string log() const { return folder + "/gridtuned.log"; }
  [[nodiscard]] std::string lock() const { return folder + "/lock"; }
  [[nodiscard]] std::string plugins() const { return folder + "/plugins"; }
  [[nodiscard]] std::string cubins() const { return folder + "/cubins"; }
  /// The stem of the folders in which Python programs leave their calls for a worker.
  [[nodiscard]] std::string calls() const { return folder + "/call"; }
  /// This lies beside the table, so that one folder gives a container all that applications need.
  [[nodiscard]] std::string demand_socket() const { return folder + "/demand"; }
};

/// Returns "host" for a machine with no name.
std::string host_name();

/// The id of the Slurm job that this process is part of, or nothing.
std::string slurm_job();

/// The locations of the user's own daemon, as absolute paths. They are all in `GRIDTUNE_HOME` if
/// that is set. Otherwise they are XDG's, with a folder for each host, so that nodes that share a
/// home folder never share a live database, and in that a folder for each Slurm job.
Locations user_locations();

Locations system_locations();

/// The daemons whose winners a client serves, the user's first.
std::vector<Locations> client_locations();

}  // namespace gridtune
