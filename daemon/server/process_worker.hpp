// The service's `Worker`, over gridtune-worker processes.
#pragma once

#include <memory>
#include <string>

#include "client/system/locations.hpp"
#include "daemon/host/host.hpp"
#include "daemon/server/child_process.hpp"
#include "daemon/server/settings.hpp"

namespace gridtune {

/// A process starts with the first call, and another with the first call after each death.
std::unique_ptr<Worker> make_process_worker(const Settings& settings, const Locations& locations,
                                            const std::string& gpu, ChildList& children);

}  // namespace gridtune
