#include "client/system/process/descriptors.hpp"

#include <cstring>

namespace gridtune {

ssize_t send_with_descriptors(int socket, std::string_view bytes,
                              std::span<const int> descriptors) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  std::vector<char> control(descriptors.empty() ? 0 : CMSG_SPACE(descriptors.size_bytes()));
  const msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  if (cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    *header = {.cmsg_len = CMSG_LEN(descriptors.size_bytes()),
               .cmsg_level = SOL_SOCKET,
               .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

std::vector<FileDescriptor> descriptors_in(const msghdr& message) {
  std::vector<FileDescriptor> found;
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
    for (std::size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
      found.emplace_back(descriptor);
    }
  }
  return found;
}

}  // namespace gridtune
