// Passes open files between processes, over Unix sockets.
#pragma once

#include <sys/socket.h>

#include <span>
#include <string_view>
#include <vector>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// Returns what `sendmsg` does.
ssize_t send_with_descriptors(int socket, std::string_view bytes, std::span<const int> descriptors);

/// Takes those that `recvmsg` has put into a message.
std::vector<FileDescriptor> descriptors_in(const msghdr& message);

}  // namespace gridtune
