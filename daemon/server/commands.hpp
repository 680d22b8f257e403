// The protocol: from a request's line to a call on the service, and from its outcome to a line.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/server/access.hpp"

namespace gridtune {

class Service;

/// The other end of a connection. Once it has gone, lines to it are dropped.
class Caller {
 public:
  Caller() = default;
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() = default;

  [[nodiscard]] virtual const Peer& peer() const = 0;
  /// The descriptors that have come since the last call.
  virtual std::vector<FileDescriptor> take_files() = 0;
  /// Dropped if the caller is slow to read.
  virtual void send_progress(const std::string& line) = 0;
  virtual void send_reply(const std::string& line) = 0;
  /// Calls `abandoned` if the caller goes, or has gone, before its reply.
  virtual void if_abandoned(std::function<void()> abandoned) = 0;
  /// The caller reads end-of-file once another daemon can start.
  virtual void stop_daemon() = 0;
};

/// Leads to exactly one reply, now or later.
void run_command(Service& service, std::string_view line, const std::shared_ptr<Caller>& caller);

std::string error_line(const std::exception& error);

}  // namespace gridtune
