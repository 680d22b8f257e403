#pragma once

#include <cerrno>
#include <cstring>
#include <string>

#include "client/model/error.hpp"

namespace gridtune {

/// Reports the failure of a system call on `path`.
[[noreturn]] inline void cannot(const char* verb, const std::string& path, int cause = errno) {
  throw Error("cannot {} {}: {}{}", verb, path, std::strerror(cause),
              cause == ENOSPC || cause == EDQUOT ? "; free some space and try again" : "");
}

}  // namespace gridtune
