#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <exception>
#include <system_error>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

class Cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "it was cancelled"; }
};

/// One thread's request that another give up. It is a descriptor so that `poll` can wait for it.
class Cancellation {
 public:
  Cancellation() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) {
      throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
    }
  }

  void request() { ::eventfd_write(event_.get(), 1); }

  [[nodiscard]] bool requested() const {
    pollfd event{event_.get(), POLLIN, 0};
    return ::poll(&event, 1, 0) > 0;
  }

  void throw_if_requested() const {
    if (requested()) {
      throw Cancelled();
    }
  }

  /// The descriptor becomes readable at the request, and stays so.
  [[nodiscard]] int descriptor() const { return event_.get(); }

 private:
  FileDescriptor event_;
};

}  // namespace gridtune
