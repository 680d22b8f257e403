// Deletes old measurements: at the start and then daily, a few at a time.
#pragma once

#include <chrono>
#include <optional>

#include "daemon/host/host.hpp"
#include "db/store.hpp"

namespace gridtune {

class Retention {
 public:
  Retention(Host& host, Store& store) : host_(host), store_(store) {
    host_.post([this] { prune_after(0); });
  }

  /// Sets how long measurements are kept. With no time, none is ever deleted.
  void keep_for(std::optional<std::chrono::milliseconds> time) { kept_for_ = time; }

 private:
  static constexpr std::chrono::days interval{1};

  void prune_after(RowId result) {
    std::optional<RowId> last;
    try {
      if (kept_for_) {
        const auto seconds = std::chrono::ceil<std::chrono::seconds>(*kept_for_);
        last = store_.prune_measurements(result, host_.unix_time() - seconds.count());
      }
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
  std::optional<std::chrono::milliseconds> kept_for_;
};

}  // namespace gridtune
