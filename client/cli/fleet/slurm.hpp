// All that the CLI does with Slurm.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace gridtune::cli {

/// Throws unless `sbatch` is on the PATH.
void require_sbatch();

struct Submission {
  std::uint64_t job = 0;
  bool succeeded = true;  ///< with --wait, whether the job did
};

/// Throws what `sbatch` says if it refuses.
Submission sbatch(const std::vector<std::string>& arguments);
void scancel(std::uint64_t job);

/// The `slurmstepd` that this process runs under, which ends with its job step; or 0.
pid_t slurm_step_process();

}  // namespace gridtune::cli
