#pragma once

#include <functional>
#include <vector>

#include "access.hpp"
#include "file_descriptor.hpp"
#include "locations.hpp"
#include "log.hpp"
#include "settings.hpp"

namespace gridtune {

/// Serves until it is told to stop or, if `exit_when_idle`, until it has long had nothing to do.
/// The caller holds the daemon's lock. By the return, the workers are reaped, the database is
/// closed and the socket is removed. Returns the sockets of the clients that asked for the stop.
std::vector<FileDescriptor> serve(const Locations& locations, const Settings& settings,
                                  const AccessRules& rules, const Log& log, bool exit_when_idle,
                                  const std::function<void()>& listening);

}  // namespace gridtune
