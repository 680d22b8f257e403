#include "client/system/socket_address.hpp"

#include <fcntl.h>

namespace gridtune {

SocketAddress::SocketAddress(const std::string& path) {
  address_.sun_family = AF_UNIX;
  std::string reachable = path;
  if (const std::size_t slash = path.rfind('/');
      path.size() >= sizeof address_.sun_path && slash != std::string::npos) {
    // If the folder is missing, so is descriptor -1, and the caller gets the usual ENOENT.
    folder_ =
        FileDescriptor{::open(path.substr(0, slash).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    reachable = "/proc/self/fd/" + std::to_string(folder_.get()) + path.substr(slash);
  }
  reachable.copy(address_.sun_path, sizeof address_.sun_path - 1);
}

}  // namespace gridtune
