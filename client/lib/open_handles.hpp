// The handles that are open, so that their last counts are reported when the process exits or the
// library is unloaded. There is no lock, which a fork or an exit could find held.
#pragma once

#include <gridtune/gridtune.h>

namespace gridtune::client {

void note_opened(gridtune_handle* handle);

/// False if the handle must not be freed, because another thread is exiting and may be reading it.
[[nodiscard]] bool note_closed(gridtune_handle* handle);

}  // namespace gridtune::client
