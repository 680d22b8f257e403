#include "daemon/server/log.hpp"

// GCC 13 sees an overrun that is not there in fmt's buffer, once that is inlined into spdlog.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#pragma GCC diagnostic pop

#include <fcntl.h>

#include <array>

#include "client/model/text.hpp"
#include "client/system/file_descriptor.hpp"

namespace gridtune {
namespace {

constexpr std::size_t file_bytes = 4 << 20;
constexpr std::size_t older_files = 2;

spdlog::level::level_enum to_spdlog(LogLevel level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

/// The log has all that plugins print, so only the daemon's user may read it.
spdlog::file_event_handlers private_files() {
  spdlog::file_event_handlers handlers;
  handlers.before_open = [](const spdlog::filename_t& path) {
    const FileDescriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  };
  return handlers;
}

}  // namespace

Log::Log(const std::string& path, LogLevel level, bool also_to_stderr)
    : logger_(std::make_shared<spdlog::logger>(
          "gridtuned", std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
                           path, file_bytes, older_files, false, private_files()))) {
  if (also_to_stderr) {
    logger_->sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  }
  logger_->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  set_level(level);
  logger_->flush_on(spdlog::level::debug);
}

void Log::set_level(LogLevel level) const { logger_->set_level(to_spdlog(level)); }

void Log::write(LogLevel level, const std::string& message) const {
  const std::string line = printable(message);
  logger_->log(to_spdlog(level), spdlog::string_view_t{line});
}

}  // namespace gridtune
