#include "client/system/process/descriptor_store.hpp"

#include <array>
#include <cstring>
#include <map>

#include "client/model/error.hpp"
#include "client/system/process/descriptors.hpp"
#include "client/system/process/process.hpp"
#include "client/system/socket_address.hpp"

namespace gridtune {
namespace {

enum class StoreAction : std::uint32_t { none, put, get, drop, drop_all, stop };

/// A request or its reply. Each has a connection of its own.
struct StoreMessage {
  struct {
    StoreAction action = StoreAction::none;
    std::uint32_t number = 0;
  } fields;
  FileDescriptor file;
};

void send_message(const FileDescriptor& socket, StoreAction action, std::uint32_t number,
                  int file) {
  const decltype(StoreMessage::fields) fields{action, number};
  send_with_descriptors(socket.get(), {reinterpret_cast<const char*>(&fields), sizeof fields},
                        {&file, file >= 0 ? 1U : 0U});
}

StoreMessage receive_message(const FileDescriptor& socket) {
  StoreMessage received;
  iovec data{&received.fields, sizeof received.fields};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  if (TEMP_FAILURE_RETRY(::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC)) ==
      sizeof received.fields) {
    for (FileDescriptor& file : descriptors_in(message)) {
      received.file = std::move(file);
    }
  }
  return received;
}

StoreMessage ask_store(const std::string& path, StoreAction action, std::uint32_t number,
                       int file = -1) {
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (::connect(socket.get(), SocketAddress{path}.get(), SocketAddress::length()) != 0) {
    return {.file = FileDescriptor{}};
  }
  send_message(socket, action, number, file);
  return receive_message(socket);
}

}  // namespace

DescriptorStore::DescriptorStore(const std::string& socket)
    : socket_(socket), listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  if (::bind(listener_.get(), SocketAddress{socket}.get(), SocketAddress::length()) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on {}: {}", socket, std::strerror(errno));
  }
  const BlockedSignals for_other_threads;
  thread_ = std::thread{&DescriptorStore::serve, this};
}

DescriptorStore::~DescriptorStore() {
  ask_store(socket_, StoreAction::stop, 0);
  ::shutdown(listener_.get(), SHUT_RDWR);  // Its socket may have been deleted.
  thread_.join();
}

void DescriptorStore::serve() const {
  std::map<std::uint32_t, FileDescriptor> files;
  std::uint32_t count = 0;
  while (const FileDescriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    StoreMessage request = receive_message(client);
    const auto [action, number] = request.fields;
    if (action == StoreAction::put && request.file) {
      files[++count] = std::move(request.file);
      send_message(client, action, count, -1);
    } else if (action == StoreAction::get && files.contains(number)) {
      send_message(client, action, number, files.at(number).get());
    } else if (action == StoreAction::drop) {
      files.erase(number);
    } else if (action == StoreAction::drop_all) {
      files.clear();
    } else if (action == StoreAction::stop) {
      break;
    }
  }
  // No client is to wait for a store that has run out of descriptors.
  ::shutdown(listener_.get(), SHUT_RDWR);
}

std::optional<std::uint32_t> DescriptorStore::put(const std::string& socket,
                                                  const FileDescriptor& file) {
  const StoreMessage reply = ask_store(socket, StoreAction::put, 0, file.get());
  return reply.fields.action == StoreAction::put ? std::optional{reply.fields.number}
                                                 : std::nullopt;
}

FileDescriptor DescriptorStore::get(const std::string& socket, std::uint32_t number) {
  return ask_store(socket, StoreAction::get, number).file;
}

void DescriptorStore::drop(const std::string& socket, std::uint32_t number) {
  ask_store(socket, StoreAction::drop, number);
}

void DescriptorStore::drop_all(const std::string& socket) {
  ask_store(socket, StoreAction::drop_all, 0);
}

}  // namespace gridtune
