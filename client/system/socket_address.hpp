#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// The address of a Unix socket, valid while this lives. A path too long for `sockaddr_un` is
/// reached through a descriptor of its folder, so deep home folders work.
class SocketAddress {
 public:
  explicit SocketAddress(const std::string& path);

  [[nodiscard]] const char* path() const { return address_.sun_path; }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] static socklen_t length() { return sizeof(sockaddr_un); }

 private:
  FileDescriptor folder_;
  sockaddr_un address_{};
};

}  // namespace gridtune
