#include "daemon/jobs/gpu_lock.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

/// A holder that takes no connection cannot wake its waiters, so they look again this often.
constexpr int retry_ms = 100;

FileDescriptor new_socket() {
  return FileDescriptor{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
}

}  // namespace

GpuLock::GpuLock(const std::string& uuid, const Cancellation& cancellation,
                 const std::function<void()>& waiting)
    : socket_(new_socket()) {
  sockaddr_un name{.sun_family = AF_UNIX};
  const std::size_t name_bytes =
      ("gridtune/gpu/" + uuid).copy(name.sun_path + 1, sizeof name.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name_bytes);
  const auto* address = reinterpret_cast<const sockaddr*>(&name);

  for (bool first = true; ::bind(socket_.get(), address, length) != 0; first = false) {
    if (errno != EADDRINUSE) {
      throw Error("cannot lock the GPU {}: {}", uuid, std::strerror(errno));
    }
    if (first) {
      waiting();
    }
    // The holder never accepts. Its backlog is reset when it lets go, and that ends the wait.
    const FileDescriptor waiter = new_socket();
    const bool queued = ::connect(waiter.get(), address, length) == 0;
    std::array<pollfd, 2> events{
        {{cancellation.descriptor(), POLLIN, 0}, {queued ? waiter.get() : -1, POLLIN, 0}}};
    ::poll(events.data(), events.size(), queued ? -1 : retry_ms);
    cancellation.throw_if_requested();
  }
  ::listen(socket_.get(), SOMAXCONN);
}

}  // namespace gridtune
