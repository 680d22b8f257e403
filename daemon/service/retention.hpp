// Deletes old measurements: at the start and then daily, a few at a time.
#pragma once

#include <chrono>
#include <optional>

#include "host.hpp"
#include "store.hpp"

namespace gridtune {

class Retention {
 public:
  /// With no `kept_for`, nothing is ever deleted.
  Retention(Host& host, Store& store, std::optional<std::chrono::milliseconds> kept_for)
      : host_(host), store_(store) {
    if (kept_for) {
      kept_for_ = std::chrono::ceil<std::chrono::seconds>(*kept_for);
      host_.post([this] { prune_after(0); });
    }
  }

 private:
  static constexpr std::chrono::days interval{1};

  void prune_after(RowId result) {
    std::optional<RowId> last;
    try {
      last = store_.prune_measurements(result, host_.unix_time() - kept_for_.count());
    } catch (const std::exception& error) {
      host_.log(LogLevel::error, fmt::format("cannot prune measurements: {}", error.what()));
    }
    if (last) {
      host_.post([this, next = *last] { prune_after(next); });
    } else {
      host_.post_after(interval, [this] { prune_after(0); });
    }
  }

  Host& host_;
  Store& store_;
  std::chrono::seconds kept_for_{};
};

}  // namespace gridtune
