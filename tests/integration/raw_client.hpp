// A client that sends whatever it is told to, which the CLI would not.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "client/protocol/json_fields.hpp"
#include "client/system/socket_address.hpp"

namespace gridtune::test {

inline std::string request(const std::string& command, const Json& arguments = Json::object()) {
  return dump({{"protocol", 1}, {"command", command}, {"arguments", arguments}}) + '\n';
}

class RawClient {
 public:
  explicit RawClient(const std::string& folder)
      : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const SocketAddress address{folder + "/socket"};
    if (::connect(socket_.get(), address.get(), SocketAddress::length()) != 0) {
      throw Error("cannot connect in {}: {}", folder, std::strerror(errno));
    }
  }

  /// As much of `bytes` as the daemon takes.
  RawClient& send(std::string bytes, const std::vector<int>& descriptors = {}) {
    iovec data{bytes.data(), bytes.size()};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    const std::size_t length = descriptors.size() * sizeof(int);
    std::vector<char> control(CMSG_SPACE(length));
    if (length != 0) {
      message.msg_control = control.data();
      message.msg_controllen = control.size();
      *CMSG_FIRSTHDR(&message) = {CMSG_LEN(length), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), descriptors.data(), length);
    }
    ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    return *this;
  }

  /// The next whole line; nothing once the daemon has hung up.
  std::optional<Json> receive() {
    while (received_.find('\n') == std::string::npos) {
      std::array<char, 1 << 16> chunk;
      const ssize_t got = ::read(socket_.get(), chunk.data(), chunk.size());
      if (got <= 0) {
        return std::nullopt;
      }
      received_.append(chunk.data(), static_cast<std::size_t>(got));
    }
    const std::string line = received_.substr(0, received_.find('\n') + 1);
    received_.erase(0, line.size());
    return Json::parse(line);
  }

  /// Of the next line; empty if that is a result.
  std::string error() { return receive().value().value("error", ""); }

  /// Whether one of `poll`'s events is there now.
  [[nodiscard]] bool has(short events) const {
    pollfd state{socket_.get(), events, 0};
    return ::poll(&state, 1, 0) == 1;
  }

 private:
  FileDescriptor socket_;
  std::string received_;
};

}  // namespace gridtune::test
