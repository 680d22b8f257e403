// What `check` prints.
#pragma once

#include <string>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// For each kernel: what was verified, each mistake and each note.
std::string check_text(const JobReport& report);

}  // namespace gridtune::cli
