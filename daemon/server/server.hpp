#pragma once

#include <functional>
#include <vector>

#include "client/system/file_descriptor.hpp"
#include "client/system/locations.hpp"
#include "daemon/server/access.hpp"
#include "daemon/server/log.hpp"
#include "daemon/server/settings.hpp"

namespace gridtune {

/// What ends the daemon, besides a signal or a client.
struct Lifetime {
  bool ends_when_idle = false;
  pid_t ends_with = 0;  ///< a process whose end stops the daemon, or 0
};

/// Serves until it is told to stop or its lifetime ends, and reads its settings again on SIGHUP.
/// The caller holds the daemon's lock. By the return, the workers are reaped, the database is
/// closed and the socket is removed. Returns the sockets of the clients that asked for the stop.
/// If its database or a socket is deleted, it stops and throws; if its lock is, the process exits.
std::vector<FileDescriptor> serve(const Locations& locations, const Settings& settings,
                                  const AccessRules& rules, const Log& log,
                                  const Lifetime& lifetime, const std::function<void()>& listening);

}  // namespace gridtune
