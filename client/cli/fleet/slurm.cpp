#include "client/cli/fleet/slurm.hpp"

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>

#include "client/cli/fleet/fleet_scripts.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/model/error.hpp"
#include "client/system/locations.hpp"

namespace gridtune::cli {
namespace {

struct Ran {
  bool succeeded = false;
  std::vector<std::string> lines;  ///< of both its outputs
};

Ran run(const std::string& program, const std::vector<std::string>& arguments) {
  const std::string command = program + " " + shell_words(arguments) + " </dev/null 2>&1";
  // NOLINTNEXTLINE(bugprone-command-processor): every argument is quoted
  std::FILE* pipe = ::popen(command.c_str(), "re");
  if (pipe == nullptr) {
    throw Error("cannot run {}", program);
  }
  Ran ran{.lines = {""}};
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) {
    c == '\n' ? ran.lines.push_back("") : ran.lines.back().push_back(static_cast<char>(c));
  }
  ran.succeeded = ::pclose(pipe) == 0;
  return ran;
}

}  // namespace

void require_sbatch() {
  if (!run("command", {"-v", "sbatch"}).succeeded) {
    throw Error(
        "there is no sbatch on the PATH; run this on a node that submits Slurm jobs, or see the "
        "scripts with --dry-run");
  }
}

Submission sbatch(const std::vector<std::string>& arguments) {
  const Ran ran = run("sbatch --parsable", arguments);
  // "ID" or "ID;CLUSTER", perhaps among a site's own messages.
  for (const std::string& text : ran.lines) {
    const std::string id = text.substr(0, text.find(';'));
    if (!id.empty() && id.find_first_not_of("0123456789") == std::string::npos) {
      return {std::stoull(id), ran.succeeded};
    }
  }
  throw Error("Slurm did not take the job: {}", joined(ran.lines, "; "));
}

void scancel(std::uint64_t job) { run("scancel", {std::to_string(job)}); }

pid_t slurm_step_process() {
  for (pid_t pid = slurm_job().empty() ? 0 : ::getppid(); pid > 1;) {
    std::string stat;  // "PID (NAME) STATE PARENT ..."
    std::getline(std::ifstream{fmt::format("/proc/{}/stat", pid)}, stat);
    if (stat.find(" (slurmstepd) ") != std::string::npos) {
      return pid;
    }
    char state = 0;
    pid = 0;
    std::istringstream{stat.substr(stat.rfind(')') + 1)} >> state >> pid;
  }
  return 0;
}

}  // namespace gridtune::cli
