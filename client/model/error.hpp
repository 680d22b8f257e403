#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace gridtune {

/// A failure whose message is one line for a user: what failed, on what, and what to do next.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The command line is at fault: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace gridtune
