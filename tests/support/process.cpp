#include "tests/support/process.hpp"

#include <sys/mman.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

#include "client/system/process/process.hpp"

namespace gridtune::test {
namespace {

std::string contents(const FileDescriptor& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get()));
}

}  // namespace

std::filesystem::path built(const std::string& relative) {
  const auto tests_bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return tests_bin.parent_path().parent_path() / relative;
}

bool eventually(const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

bool is_alive(pid_t pid) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
  const auto has = [&status](const char* field) { return status.find(field) != std::string::npos; };
  // The first thread can be a zombie while the others still hold the process's files.
  return !status.empty() && !(has("State:\tZ") && has("Threads:\t1\n"));
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "status " << finished.status << "\nstdout:\n"
                << finished.out << "stderr:\n"
                << finished.err;
}

Process::Process(Words command, Words environment, const std::filesystem::path& folder)
    : out_(::memfd_create("stdout", MFD_CLOEXEC)),
      err_(::memfd_create("stderr", MFD_CLOEXEC)),
      pid_(start_process({.words = std::move(command),
                          .environment = std::move(environment),
                          .folder = folder,
                          .redirections = {{STDOUT_FILENO, out_.get()},
                                           {STDERR_FILENO, err_.get()},
                                           {STDIN_FILENO, "/dev/null"}}})) {}

Process::Process(Process&& other) noexcept
    : out_(std::move(other.out_)),
      err_(std::move(other.err_)),
      pid_(std::exchange(other.pid_, 0)) {}

Process::~Process() {
  if (pid_ != 0) {
    signal(SIGKILL);
    wait_for_process(pid_);
  }
}

void Process::signal(int number) const {
  if (pid_ != 0) {
    ::kill(pid_, number);
  }
}

Finished Process::wait() {
  const int status = pid_ == 0 ? -1 : wait_for_process(std::exchange(pid_, 0));
  if (status < 0) {
    throw std::logic_error("the process was waited for already");
  }
  return {shell_status(status), contents(out_), contents(err_)};
}

}  // namespace gridtune::test
