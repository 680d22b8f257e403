#pragma once

#include <csignal>

#include "client/cli/text/heat_map.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// The style of standard output: colour on a terminal without NO_COLOR, Unicode in a UTF-8 locale.
Style output_style();

/// Draws on standard error if that is a terminal, and leaves no trace, even after Ctrl-C.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void operator()(const Progress& progress) const;

 private:
  bool visible_;
  void (*previous_handler_)(int) = SIG_DFL;
};

}  // namespace gridtune::cli
