#pragma once

#include <memory>
#include <string>

#include "daemon/host/host.hpp"

namespace spdlog {
class logger;
}

namespace gridtune {

/// A rotating file that any thread may write to.
class Log {
 public:
  Log(const std::string& path, LogLevel level, bool also_to_stderr);

  void set_level(LogLevel level) const;
  /// Writes exactly one line, whatever names and paths `message` quotes.
  void write(LogLevel level, const std::string& message) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace gridtune
