#pragma once

#include <functional>
#include <string>

#include "client/system/file_descriptor.hpp"
#include "daemon/host/cancellation.hpp"

namespace gridtune {

/// Keeps the sweeps of all users' daemons from disturbing each other's timings on one GPU.
/// It is an abstract Unix socket, which needs no shared folder and vanishes with its process.
class GpuLock {
 public:
  /// Calls `waiting` once if the lock is held. Throws `Cancelled`.
  GpuLock(const std::string& uuid, const Cancellation& cancellation,
          const std::function<void()>& waiting);

 private:
  FileDescriptor socket_;
};

}  // namespace gridtune
