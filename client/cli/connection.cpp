#include "connection.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "error.hpp"
#include "socket_address.hpp"

namespace gridtune::cli {

std::optional<Connection> Connection::open(const std::string& socket) {
  const SocketAddress address{socket};
  FileDescriptor fd{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (fd && ::connect(fd.get(), address.get(), SocketAddress::length()) == 0) {
    return Connection{std::move(fd)};
  }
  if (errno == ENOENT || errno == ECONNREFUSED) {
    return std::nullopt;
  }
  throw Error("cannot connect to the daemon at {}: {}", socket, std::strerror(errno));
}

void Connection::limit_waiting(std::chrono::seconds limit) {
  const timeval timeout{limit.count(), 0};
  if (::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0) {
    throw Error("cannot set a timeout on the daemon's socket: {}", std::strerror(errno));
  }
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno == EPIPE || errno == ECONNRESET) {
      left_unread_ = true;
      return;
    } else if (errno != EINTR) {
      throw Error("cannot write to the daemon: {}", std::strerror(errno));
    }
  }
}

std::optional<std::string> Connection::receive() {
  std::size_t end = received_.find('\n');
  while (end == std::string::npos) {
    std::array<char, 65536> chunk;
    const ssize_t length = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (length > 0) {
      const std::size_t searched = received_.size();
      received_.append(chunk.data(), static_cast<std::size_t>(length));
      end = received_.find('\n', searched);
    } else if (length == 0 || errno == ECONNRESET) {
      left_unread_ = left_unread_ || length < 0;
      return std::nullopt;
    } else if (errno == EAGAIN) {
      throw Error("the daemon does not answer; see whether gridtuned is suspended");
    } else if (errno != EINTR) {
      throw Error("cannot read from the daemon: {}", std::strerror(errno));
    }
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace gridtune::cli
