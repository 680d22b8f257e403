#include "client/cli/commands/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "client/cli/text/phrases.hpp"

namespace gridtune::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool takes_escapes(int fd) { return ::isatty(fd) != 0 && variable("TERM") != "dumb"; }

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const std::string_view locale = variable(name); !locale.empty()) {
      return locale.ends_with("UTF-8") || locale.ends_with("utf8");
    }
  }
  return false;
}

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

/// Safe in a signal handler. A bar that cannot be drawn is no reason to fail.
void draw(std::string_view text) {
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
}

void erase_and_die(int signal) {
  draw(erase_line);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Style output_style() {
  return {.colour = takes_escapes(STDOUT_FILENO) && variable("NO_COLOR").empty(),
          .unicode = locale_is_utf8()};
}

ProgressBar::ProgressBar() : visible_(takes_escapes(STDERR_FILENO)) {
  if (visible_) {
    previous_handler_ = std::signal(SIGINT, erase_and_die);
    if (previous_handler_ == SIG_IGN) {
      std::signal(SIGINT, SIG_IGN);
    }
  }
}

ProgressBar::~ProgressBar() {
  if (visible_) {
    std::signal(SIGINT, previous_handler_);
    draw(erase_line);
  }
}

void ProgressBar::operator()(const Progress& progress) const {
  if (visible_) {
    draw(std::string{erase_line} + progress_line(progress, terminal_columns()));
  }
}

}  // namespace gridtune::cli
