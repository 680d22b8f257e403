// The C++ API without CUDA: one kernel on one device. CUDA programs want kernel.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include <gridtune/contract.hpp>
#include <gridtune/gridtune.h>

namespace gridtune {

enum class Origin : std::uint8_t {
  default_launch = GRIDTUNE_ORIGIN_DEFAULT,
  tuned = GRIDTUNE_ORIGIN_TUNED,
  nearest = GRIDTUNE_ORIGIN_NEAREST,
  pinned = GRIDTUNE_ORIGIN_PINNED,
};

constexpr const char* to_string(Origin origin) {
  constexpr const char* names[] = {"default", "tuned", "nearest", "pinned"};
  return names[static_cast<int>(origin)];
}

/// A launch, and where it came from.
struct Answer : Launch {
  Strategy strategy = Strategy::exact;
  Origin origin = Origin::default_launch;
};

/// A refused size, an impossible contract or a failed launch. Trouble with the daemon or the
/// table is never an error: it gives the default launch.
class Exception : public std::runtime_error {
 public:
  Exception(gridtune_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] gridtune_status status() const { return status_; }

 private:
  gridtune_status status_;
};

namespace detail {

[[noreturn]] inline void throw_last_error(gridtune_status status) {
  throw Exception(status, gridtune_last_error());
}

inline void require(gridtune_status status) {
  if (status != GRIDTUNE_OK) {
    throw_last_error(status);
  }
}

inline Answer answer_from_c(const gridtune_answer& answer) {
  return {Launch::from_c(answer.launch), static_cast<Strategy>(answer.strategy),
          static_cast<Origin>(answer.origin)};
}

struct Close {
  void operator()(gridtune_handle* handle) const { gridtune_close(handle); }
};

using OwnedHandle = std::unique_ptr<gridtune_handle, Close>;

}  // namespace detail

/// Owns a `gridtune_handle`; gridtune.h describes the calls.
class Handle {
 public:
  explicit Handle(const Contract& contract, gridtune_options options = {}) {
    options.struct_size = sizeof options;
    gridtune_handle* handle = nullptr;
    detail::require(gridtune_open(&contract, &options, &handle));
    handle_.reset(handle);
  }

  [[nodiscard]] Answer query(Size size) const {
    gridtune_answer answer;
    detail::require(gridtune_query(handle_.get(), size.x, size.y, size.z, &answer));
    return detail::answer_from_c(answer);
  }

  [[nodiscard]] std::uint64_t max_grid(Size size) const {
    std::uint64_t blocks = 0;
    detail::require(gridtune_max_grid(handle_.get(), size.x, size.y, size.z, &blocks));
    return blocks;
  }

  void freeze(bool frozen = true) const {
    detail::require(gridtune_freeze(handle_.get(), frozen ? 1 : 0));
  }

  [[nodiscard]] std::string explain() const { return gridtune_explain(handle_.get()); }

 private:
  detail::OwnedHandle handle_;
};

}  // namespace gridtune
