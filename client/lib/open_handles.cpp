#include "client/lib/open_handles.hpp"

#include <array>
#include <atomic>

#include "client/lib/handle.hpp"

namespace gridtune::client {
namespace {

// This many handles take some 200 MB. Further handles work as usual, but report nothing at exit.
constexpr std::size_t max_open_handles = 4096;

constinit std::array<std::atomic<gridtune_handle*>, max_open_handles> open_handles{};
constinit std::atomic<bool> exiting{false};

void replace_first(gridtune_handle* old, gridtune_handle* replacement) {
  for (auto& slot : open_handles) {
    if (gridtune_handle* found = slot;
        found == old && slot.compare_exchange_strong(found, replacement)) {
      return;
    }
  }
}

/// With this priority it follows the application's exit handlers and static destructors, which may
/// launch too. It frees nothing, since other threads may go on querying.
[[gnu::destructor(101)]] void report_at_exit() {
  exiting = true;
  for (const auto& slot : open_handles) {
    if (gridtune_handle* handle = slot) {
      handle->report_now();
    }
  }
}

}  // namespace

void note_opened(gridtune_handle* handle) { replace_first(nullptr, handle); }

bool note_closed(gridtune_handle* handle) {
  replace_first(handle, nullptr);
  return !exiting;
}

}  // namespace gridtune::client
