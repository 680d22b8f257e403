#include "client/cli/fleet/slurm.hpp"

#include <unistd.h>

#include <fstream>
#include <sstream>

#include "client/cli/text/phrases.hpp"
#include "client/model/error.hpp"
#include "client/system/locations.hpp"
#include "client/system/process/process.hpp"

namespace gridtune::cli {
namespace {

struct Ran {
  bool succeeded = false;
  std::vector<std::string> lines;  ///< of stdout and stderr together
};

/// Runs a program, or a built-in command of the shell. A missing program is a failed run.
Ran run(std::vector<std::string> words, const std::vector<std::string>& arguments) {
  words.insert(words.begin(), {"/bin/sh", "-c", R"("$@")", "sh"});
  words.insert(words.end(), arguments.begin(), arguments.end());
  ConnectedEnds pipe = make_pipe("to run Slurm's commands");
  const pid_t child = start_process({.words = words,
                                     .redirections = {{STDOUT_FILENO, pipe.child.get()},
                                                      {STDERR_FILENO, STDOUT_FILENO},
                                                      {STDIN_FILENO, "/dev/null"}}});
  pipe.child = FileDescriptor{};
  Ran ran{.lines = {""}};
  for (char c = 0; TEMP_FAILURE_RETRY(::read(pipe.parent.get(), &c, 1)) == 1;) {
    c == '\n' ? ran.lines.push_back("") : ran.lines.back().push_back(c);
  }
  ran.succeeded = wait_for_process(child) == 0;
  return ran;
}

}  // namespace

void require_sbatch() {
  if (!run({"command", "-v"}, {"sbatch"}).succeeded) {
    throw Error(
        "there is no sbatch on the PATH; run this on a node that submits Slurm jobs, or see the "
        "scripts with --dry-run");
  }
}

Submission sbatch(const std::vector<std::string>& arguments) {
  const Ran ran = run({"sbatch", "--parsable"}, arguments);
  // "ID" or "ID;CLUSTER", perhaps among a site's own messages.
  for (const std::string& text : ran.lines) {
    const std::string id = text.substr(0, text.find(';'));
    if (!id.empty() && id.find_first_not_of("0123456789") == std::string::npos) {
      return {std::stoull(id), ran.succeeded};
    }
  }
  throw Error("Slurm did not take the job: {}", joined(ran.lines, "; "));
}

void scancel(std::uint64_t job) { run({"scancel"}, {std::to_string(job)}); }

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
