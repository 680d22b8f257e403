#pragma once

#include <optional>
#include <string>

namespace gridtune::worker {

/// Lines to and from the daemon, over a socket that the process inherited and keeps to its end.
class Channel {
 public:
  /// Gives nothing if `fd` is no socket.
  static std::optional<Channel> adopt(int fd);

  /// From now on the process ends when the daemon's end closes, even if a kernel or a plugin
  /// never returns.
  void exit_on_hangup() const;

  /// Gives nothing once the daemon has gone.
  std::optional<std::string> receive();
  /// Returns whether the daemon was still there.
  [[nodiscard]] bool send(std::string line) const;

 private:
  explicit Channel(int fd) : fd_(fd) {}

  int fd_;
  std::string received_;
};

}  // namespace gridtune::worker
