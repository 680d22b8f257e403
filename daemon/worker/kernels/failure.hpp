#pragma once

#include <utility>

#include "client/model/error.hpp"
#include "client/protocol/worker_messages.hpp"

namespace gridtune::worker {

/// An error that the daemon must tell from the rest. Any other exception is reported as `failed`.
class RequestFailure : public Error {
 public:
  template <class... Args>
  RequestFailure(WorkerErrorKind kind, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), kind_(kind) {}

  [[nodiscard]] WorkerErrorKind kind() const { return kind_; }

 private:
  WorkerErrorKind kind_;
};

/// The driver or the plugin refused one launch. The rest of its batch goes on.
class Rejection : public Error {
 public:
  using Error::Error;
};

}  // namespace gridtune::worker
