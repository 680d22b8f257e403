#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// Lines of text to and from a daemon.
class Connection {
 public:
  /// Returns nothing if nobody listens on `socket`. Throws on any other failure, and if another
  /// user could have planted the listener.
  static std::optional<Connection> open(const std::string& socket);

  /// Without a limit, `receive` waits for as long as the daemon lives.
  void limit_waiting(std::chrono::seconds limit);

  /// A daemon that hangs up early is no error here: its last line may say why.
  void send(std::string_view bytes, const std::vector<OpenFile>& files);

  /// The next line, or nothing once the daemon has hung up.
  std::optional<std::string> receive();

  /// Whether the daemon hung up without reading the whole request, and so did not act on it.
  [[nodiscard]] bool left_unread() const { return left_unread_; }
  /// Gives up the socket, to a caller that speaks for itself.
  [[nodiscard]] int release() { return socket_.release(); }

 private:
  explicit Connection(FileDescriptor socket) : socket_(std::move(socket)) {}

  FileDescriptor socket_;
  std::string received_;
  bool left_unread_ = false;
};

}  // namespace gridtune
