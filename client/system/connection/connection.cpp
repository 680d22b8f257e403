#include "client/system/connection/connection.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "client/model/error.hpp"
#include "client/system/files/other_writers.hpp"
#include "client/system/planted_files.hpp"
#include "client/system/process/descriptors.hpp"
#include "client/system/socket_address.hpp"

namespace gridtune {
namespace {

void check_listener(const FileDescriptor& connected, const std::string& socket) {
  ucred listener{};
  socklen_t length = sizeof listener;
  if (::getsockopt(connected.get(), SOL_SOCKET, SO_PEERCRED, &listener, &length) != 0) {
    throw Error("cannot see who listens on {}: {}", socket, std::strerror(errno));
  }
  if (listener.uid != 0 && listener.uid != ::geteuid() && may_be_planted(socket)) {
    throw Error(
        "{} listens on {}, where any user could have put a socket; set GRIDTUNE_HOME to a folder "
        "of yours",
        user_name(listener.uid), socket);
  }
}

ssize_t send_with_files(int socket, std::string_view bytes, std::span<const OpenFile> files) {
  std::vector<int> descriptors;
  std::ranges::transform(files, std::back_inserter(descriptors), &OpenFile::descriptor);
  return send_with_descriptors(socket, bytes, descriptors);
}

}  // namespace

std::optional<Connection> Connection::open(const std::string& socket) {
  const SocketAddress address{socket};
  FileDescriptor fd{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (fd && ::connect(fd.get(), address.get(), SocketAddress::length()) == 0) {
    check_listener(fd, socket);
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

void Connection::send(std::string_view bytes, const std::vector<OpenFile>& files) {
  for (std::span unsent{files}; !bytes.empty();) {
    const ssize_t sent = send_with_files(socket_.get(), bytes, unsent);
    if (sent >= 0) {
      unsent = {};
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

}  // namespace gridtune
